// A helper thread that shares large matrix products with the calling thread.
#pragma once
#include <atomic>
#include <system_error>
#include <thread>

#include "ime_ext/nn/int8_gemm.h"

// The helper spins between start() and stop(), so keep that interval to one forward pass. Both
// threads claim chunks from one counter, so a helper that is not scheduled delays nothing.
class GemmWorker {
  public:
    void start() {
        static const bool is_multicore = std::thread::hardware_concurrency() > 1;
        if (!is_multicore) return;
        is_stopping = false;
        try {
            thread = std::thread([this] {
                for (; !is_stopping; std::this_thread::yield()) process_chunks();
            });
        } catch (const std::system_error &) {  // the calling thread then processes every chunk
        }
    }

    // Has the same contract as ::multiply_batch.
    void multiply_batch(int instruction_set, const QuantizedMatrix *matrix,
                        const QuantizedVector *vectors, size_t count, float *out) {
        job = {instruction_set, matrix, vectors, count, out};
        unfinished_count = CHUNK_COUNT;
        unclaimed_count = CHUNK_COUNT;
        process_chunks();
        while (unfinished_count) std::this_thread::yield();
    }

    void stop() {
        is_stopping = true;
        if (thread.joinable()) thread.join();
    }

  private:
    static const int CHUNK_COUNT = 4;  // ranges of rows per product
    struct {
        int instruction_set;
        const QuantizedMatrix *matrix;
        const QuantizedVector *vectors;
        size_t count;
        float *out;
    } job;
    std::atomic<int> unclaimed_count{0}, unfinished_count{0};
    std::atomic<bool> is_stopping{false};
    std::thread thread;

    void process_chunks() {
        for (int remaining; (remaining = unclaimed_count) > 0;) {
            if (!unclaimed_count.compare_exchange_weak(remaining, remaining - 1)) continue;
            size_t tile_count = job.matrix->rows / 64;
            size_t begin = (remaining - 1) * tile_count / CHUNK_COUNT * 64;
            size_t end = remaining * tile_count / CHUNK_COUNT * 64;
            multiply_rows(job.instruction_set, job.matrix, begin, end, job.vectors, job.count,
                          job.out);
            unfinished_count--;
        }
    }
};
