// Streams that do their work as late as they may: when something waits for it.
#pragma once
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>

struct Queue {
    int device;
    bool is_capturing = false;
    std::size_t done = 0;
    std::deque<std::function<void()>> pending = {};

    void run_until(std::size_t count) {
        while (done < count) {
            const auto work = std::move(pending.front());
            pending.pop_front();
            work();
            done++;
        }
    }

    std::size_t queued() const { return done + pending.size(); }
    void run_all() { run_until(queued()); }
};

// A place in a queue. An event that was never recorded has none.
struct Mark {
    std::shared_ptr<Queue> queue;
    std::size_t count = 0;

    bool is_reached() const { return !queue || queue->done >= count; }
    void reach() const {
        if (queue) queue->run_until(count);
    }
};
