// Device memory and pinned memory, with their bounds.
#pragma once
#include <cstdint>
#include <map>
#include <vector>

using Address = std::uint64_t;

struct Allocation {
    int device;
    std::vector<unsigned char> bytes;
};

// Allocations by their first address.
struct Heap {
    std::map<Address, Allocation> live;

    // The bytes at an address, or null unless one allocation holds them all. -1 is any device.
    unsigned char* find(Address address, std::size_t size, int device = -1) {
        auto after = live.upper_bound(address);
        if (after == live.begin()) return nullptr;
        auto& [start, allocation] = *--after;
        const bool is_inside = address - start + size <= allocation.bytes.size();
        const bool is_visible = device == -1 || device == allocation.device;
        return is_inside && is_visible ? allocation.bytes.data() + (address - start) : nullptr;
    }
};

inline Heap device_heap, pinned_heap;

// New memory is not zero, on a device or here.
inline Allocation uninitialised(int device, std::size_t size) {
    return {device, std::vector<unsigned char>(size, 0xCD)};
}

// Device addresses are never reused, have gaps between them, and are not valid on the host. So a
// use after a free is seen, and an access that goes around the checks crashes.
inline Address allocate_on_device(int device, std::size_t size) {
    static Address next = Address{1} << 62;
    const Address address = next;
    next += (size / 256 + 4096) * 256;
    device_heap.live.emplace(address, uninitialised(device, size));
    return address;
}

inline void* allocate_pinned(int device, std::size_t size) {
    Allocation allocation = uninitialised(device, size);
    void* start = allocation.bytes.data();
    pinned_heap.live.emplace(Address(start), std::move(allocation));
    return start;
}
