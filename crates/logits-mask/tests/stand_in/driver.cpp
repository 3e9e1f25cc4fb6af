// A stand-in for libcuda.so, with two devices, that runs mask.cu on the CPU.
//
// It is stricter than a GPU. Queued work is held back until something waits for it, and no stream
// waits for another by itself, so a missing wait gives a wrong answer every time. Each access of a
// copy or a kernel is checked, and what is alive is counted. It says nothing about the PTX or
// speed.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <string>

#include "kernel.h"
#include "queue.h"

namespace {

enum Result : int { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, NOT_READY = 600 };
constexpr int DEVICES = 2;
using Handle = std::uintptr_t;
using Function = Call (*)(void**);

std::mutex driver_mutex;
bool is_initialised;
// A context's handle is its device's number plus one.
int context_references[DEVICES];
thread_local std::vector<int> context_stack;

Handle next_handle = 0x1000;
std::map<Handle, std::string> modules;
std::map<Handle, Mark> events;
std::map<Handle, std::shared_ptr<Queue>> streams;
const std::shared_ptr<Queue> null_streams[DEVICES] = {std::make_shared<Queue>(0),
                                                      std::make_shared<Queue>(1)};

long waits, bytes_copied, calls_until_failure = -1;
Result failure = OUT_OF_MEMORY;
unsigned max_threads = 1024;

Result misuse(const char* what) {
    fault(what);
    return INVALID_VALUE;
}

// Runs a function of the driver that needs a current context, whose device it is given.
template <typename Body>
Result in_context(Body body) {
    const std::lock_guard lock(driver_mutex);
    if (context_stack.empty()) return misuse("a call has no current context");
    if (context_references[context_stack.back()] == 0) return misuse("the context was released");
    return body(context_stack.back());
}

// The same, for a function that `stand_in_fail_after` can make fail.
template <typename Body>
Result fallible(Body body) {
    return in_context(
        [&](int device) { return calls_until_failure-- == 0 ? failure : body(device); });
}

template <typename Body>
Result on_stream(Handle stream, Body body) {
    return fallible([&](int device) {
        if (stream != 0 && !streams.contains(stream)) return misuse("there is no such stream");
        const auto& queue = stream == 0 ? null_streams[device] : streams[stream];
        return queue->device == device ? body(queue) : misuse("the stream is another device's");
    });
}

template <typename Body>
Result on_event(Handle event, Body body) {
    return in_context([&](int) {
        return events.contains(event) ? body(events[event]) : misuse("there is no such event");
    });
}

template <typename Table, typename Key>
Result destroy(Table& table, Key key) {
    return in_context(
        [&](int) { return table.erase(key) ? SUCCESS : misuse("what is freed is not alive"); });
}

Result copy(void* to, const void* from, std::size_t size) {
    if (!to || !from)
        return misuse("a copy is out of bounds, or its memory is freed or not pinned");
    std::memcpy(to, from, size);
    return SUCCESS;
}

}  // namespace

extern "C" {

Result cuInit(unsigned) { return is_initialised = true, SUCCESS; }
Result cuDeviceGetCount(int* count) {
    return *count = DEVICES, is_initialised ? SUCCESS : misuse("no cuInit");
}
Result cuDeviceGet(int* device, int ordinal) {
    return *device = ordinal, ordinal < DEVICES ? SUCCESS : INVALID_VALUE;
}

Result cuDevicePrimaryCtxRetain(Handle* context, int device) {
    const std::lock_guard lock(driver_mutex);
    context_references[device]++;
    return *context = device + 1, SUCCESS;
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
    const std::lock_guard lock(driver_mutex);
    return context_references[device]-- > 0 ? SUCCESS : misuse("a context is released too often");
}

Result cuCtxPushCurrent_v2(Handle context) {
    return context_stack.push_back(int(context) - 1), SUCCESS;
}

Result cuCtxPopCurrent_v2(Handle* context) {
    return in_context(
        [&](int device) { return *context = device + 1, context_stack.pop_back(), SUCCESS; });
}

Result cuCtxSynchronize() {
    return in_context([](int device) {
        waits++;
        null_streams[device]->run_all();
        for (auto& [handle, queue] : streams) {
            if (queue->device == device) queue->run_all();
        }
        return SUCCESS;
    });
}

Result cuModuleLoadData(Handle* module, const char* ptx) {
    return fallible([&](int) { return modules[*module = next_handle++] = ptx, SUCCESS; });
}

Result cuModuleGetFunction(Function* function, Handle module, const char* name) {
    return fallible([&](int) {
        const std::map<std::string, Function> kernels = {
            {"mask16", [](void** arguments) { return bind_arguments(mask16, arguments); }},
            {"mask32", [](void** arguments) { return bind_arguments(mask32, arguments); }},
        };
        if (!modules.contains(module)) return misuse("there is no such module");
        const bool is_in_ptx =
            modules[module].find(".entry " + std::string(name) + "(") != std::string::npos;
        return is_in_ptx && kernels.contains(name) ? (*function = kernels.at(name), SUCCESS)
                                                   : NOT_FOUND;
    });
}

Result cuModuleUnload(Handle module) { return destroy(modules, module); }

Result cuMemAlloc_v2(Address* address, std::size_t size) {
    return fallible([&](int device) {
        if (size == 0) return misuse("an allocation is empty");
        return size >> 32 ? OUT_OF_MEMORY : (*address = allocate_on_device(device, size), SUCCESS);
    });
}

Result cuMemHostAlloc(void** start, std::size_t size, unsigned) {
    return fallible([&](int device) { return *start = allocate_pinned(device, size), SUCCESS; });
}

// A real free may wait for the device, so it counts as a wait. Here it runs nothing.
Result cuMemFree_v2(Address address) { return waits++, destroy(device_heap.live, address); }
Result cuMemFreeHost(void* start) { return waits++, destroy(pinned_heap.live, Address(start)); }

// These two copy at once, and wait for no stream.
Result cuMemcpyHtoD_v2(Address to, const void* from, std::size_t size) {
    return in_context(
        [&](int device) { return copy(device_heap.find(to, size, device), from, size); });
}

Result cuMemcpyDtoH_v2(void* to, Address from, std::size_t size) {
    return in_context(
        [&](int device) { return copy(to, device_heap.find(from, size, device), size); });
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t size, Handle stream) {
    return on_stream(stream, [&](auto& queue) {
        bytes_copied += size;
        queue->pending.push_back([=, device = queue->device] {
            copy(device_heap.find(to, size, device), pinned_heap.find(Address(from), size), size);
        });
        return SUCCESS;
    });
}

Result cuLaunchKernel(Function function, unsigned x, unsigned y, unsigned z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned, Handle stream,
                      void** arguments, void**) {
    return on_stream(stream, [&](auto& queue) {
        if (x == 0 || x >> 31 || y == 0 || y > 65535 || threads == 0 || threads > 1024)
            return misuse("a launch is out of range");
        if (z != 1 || threads_y != 1 || threads_z != 1)
            return misuse("a launch has a shape that is not simulated");
        queue->pending.push_back([=, call = function(arguments), device = queue->device,
                                  used = std::min(threads, max_threads)] {
            if (modules.empty()) fault("a kernel runs after its module was unloaded");
            if (used > 0) run_grid(call, device, {x, y}, used);
        });
        return SUCCESS;
    });
}

Result cuStreamCreate(Handle* stream, unsigned) {
    return in_context([&](int device) {
        return streams[*stream = next_handle++] = std::make_shared<Queue>(device), SUCCESS;
    });
}

Result cuStreamDestroy_v2(Handle stream) { return destroy(streams, stream); }

Result cuStreamSynchronize(Handle stream) {
    return on_stream(stream, [](auto& queue) { return waits++, queue->run_all(), SUCCESS; });
}

Result cuStreamBeginCapture_v2(Handle stream, int) {
    return on_stream(stream, [](auto& queue) { return queue->is_capturing = true, SUCCESS; });
}

Result cuStreamIsCapturing(Handle stream, int* status) {
    return on_stream(stream, [&](auto& queue) { return *status = queue->is_capturing, SUCCESS; });
}

Result cuStreamWaitEvent(Handle stream, Handle event, unsigned) {
    return on_stream(stream, [&](auto& queue) {
        if (!events.contains(event)) return misuse("there is no such event");
        return queue->pending.push_back([mark = events[event]] { mark.reach(); }), SUCCESS;
    });
}

Result cuEventCreate(Handle* event, unsigned) {
    return fallible([&](int) { return events[*event = next_handle++] = {}, SUCCESS; });
}

Result cuEventRecord(Handle event, Handle stream) {
    return on_stream(stream, [&](auto& queue) {
        if (!events.contains(event)) return misuse("there is no such event");
        return events[event] = {queue, queue->queued()}, SUCCESS;
    });
}

Result cuEventQuery(Handle event) {
    return on_event(event, [](Mark& mark) { return mark.is_reached() ? SUCCESS : NOT_READY; });
}

Result cuEventSynchronize(Handle event) {
    return on_event(event,
                    [](Mark& mark) { return waits += !mark.is_reached(), mark.reach(), SUCCESS; });
}

Result cuEventDestroy_v2(Handle event) { return destroy(events, event); }

Result cuGetErrorName(int code, const char** name) {
    *name = code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : nullptr;
    return *name ? SUCCESS : INVALID_VALUE;
}

// The rest is for tests, to call while no other thread is in the driver.

// The faults since the last call.
long stand_in_take_faults() { return fault_count.exchange(0); }
long stand_in_waits() { return waits; }
long stand_in_bytes_copied() { return bytes_copied; }

// Allocations, events, streams, modules, references to contexts, and this thread's current
// contexts.
long stand_in_live_objects() {
    const long memory = device_heap.live.size() + pinned_heap.live.size();
    const long contexts = context_references[0] + context_references[1] + context_stack.size();
    return memory + contexts + events.size() + streams.size() + modules.size();
}

long stand_in_device_bytes() {
    long total = 0;
    for (auto& [address, allocation] : device_heap.live) total += allocation.bytes.size();
    return total;
}

// After that many more calls that allocate or use a stream, one fails. -1 is never.
void stand_in_fail_after(long calls) { calls_until_failure = calls; }
void stand_in_fail_with(long code) { failure = Result(code); }

// Later launches get at most this many threads in a block, which is quicker. With 0 they do not
// run.
void stand_in_limit_threads(long threads) { max_threads = threads; }
}
