// Sets the logits of disallowed tokens to minus infinity, in place.
// After a change, `cargo xtask ptx` writes mask.ptx anew.
//
// A row's mask is the union of up to four layers, less its holes, plus its listed tokens. A plain
// bitmask is the case of one layer and no lists. A block builds one chunk of one row's mask in
// shared memory, and then applies it. It is right with any number of threads.

// Every access to the device's memory goes through this, so that the tests' stand-in for the
// driver can check it.
#ifndef STAND_IN
template <typename T>
__device__ T& global(T* address) {
    return *address;
}
#endif

// `CHUNK_TOKENS` in masker.rs must agree.
constexpr unsigned CHUNK_WORDS = 256, CHUNK_TOKENS = CHUNK_WORDS * 32;

// `Row::encode` in step.rs writes this.
struct Row {
    const unsigned* layers[4];  // Null where there is none.
    const unsigned* lists;      // The holes, then the listed tokens.
    unsigned logits_row, layer_words, holes, listed;
};

// As many logits as one instruction can load or store.
template <typename Bits>
struct alignas(16) Group {
    static constexpr unsigned LANES = 16 / sizeof(Bits);
    Bits lanes[LANES];
};

__device__ inline unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }

// Fills `allowed` with the chunk that starts at `first_token`, and one more word of zeros.
__device__ inline void build_chunk(const Row& row, unsigned first_token, unsigned* allowed) {
    for (unsigned i = threadIdx.x; i < CHUNK_WORDS; i += blockDim.x) {
        const unsigned index = first_token / 32 + i;
        unsigned word = 0;
        for (const unsigned* layer : row.layers) {
            if (layer && index < row.layer_words) word |= global(layer + index);
        }
        allowed[i] = word;
    }
    if (threadIdx.x == 0) allowed[CHUNK_WORDS] = 0;
    __syncthreads();
    // A token before the chunk wraps around, and so is out of range as well.
    for (unsigned i = threadIdx.x; i < row.holes; i += blockDim.x) {
        const unsigned at = global(row.lists + i) - first_token;
        if (at < CHUNK_TOKENS) atomicAnd(&allowed[at / 32], ~(1u << at % 32));
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < row.listed; i += blockDim.x) {
        const unsigned at = global(row.lists + row.holes + i) - first_token;
        if (at < CHUNK_TOKENS) atomicOr(&allowed[at / 32], 1u << at % 32);
    }
    __syncthreads();
}

template <typename Bits>
__device__ void apply_chunk(Bits* logits, unsigned count, const unsigned* allowed, Bits banned) {
    constexpr unsigned LANES = Group<Bits>::LANES, ALL = (1u << LANES) - 1;
    // Whole groups lie between `head` and `tail`, however the row is aligned.
    const unsigned skew = (unsigned long long)logits % 16 / sizeof(Bits);
    const unsigned head = least((LANES - skew) % LANES, count);
    const unsigned tail = head + (count - head) / LANES * LANES;

    for (unsigned at = head + threadIdx.x * LANES; at < tail; at += blockDim.x * LANES) {
        const unsigned long long pair =
            (unsigned long long)allowed[at / 32 + 1] << 32 | allowed[at / 32];
        const unsigned bits = pair >> at % 32 & ALL;
        if (bits == ALL) continue;
        Group<Bits>* place = reinterpret_cast<Group<Bits>*>(logits + at);
        Group<Bits> group = {};
        // Only a group that is partly allowed is read.
        if (bits != 0) group = global(place);
        for (unsigned lane = 0; lane < LANES; lane++) {
            if (!(bits >> lane & 1)) group.lanes[lane] = banned;
        }
        global(place) = group;
    }
    for (unsigned i = threadIdx.x; i < head + count - tail; i += blockDim.x) {
        const unsigned at = i < head ? i : tail + i - head;
        if (!(allowed[at / 32] >> at % 32 & 1)) global(logits + at) = banned;
    }
}

// Block (x, y) masks chunk y of `rows[x]`. `banned` has the bits of minus infinity.
template <typename Bits>
__device__ void mask(Bits* logits, unsigned long long stride, unsigned width, const Row* rows,
                     Bits banned) {
    __shared__ unsigned allowed[CHUNK_WORDS + 1];
    const Row row = global(rows + blockIdx.x);
    const unsigned first_token = blockIdx.y * CHUNK_TOKENS;
    build_chunk(row, first_token, allowed);
    Bits* chunk = logits + row.logits_row * stride + first_token;
    apply_chunk(chunk, least(width - first_token, CHUNK_TOKENS), allowed, banned);
}

extern "C" __global__ void mask16(unsigned short* logits, unsigned long long stride, unsigned width,
                                  const Row* rows, unsigned banned) {
    mask(logits, stride, width, rows, (unsigned short)banned);
}

extern "C" __global__ void mask32(unsigned* logits, unsigned long long stride, unsigned width,
                                  const Row* rows, unsigned banned) {
    mask(logits, stride, width, rows, banned);
}
