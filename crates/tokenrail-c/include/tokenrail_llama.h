// A llama.cpp sampler that makes the output follow a grammar. Include this file from C99 or C++,
// and link to tokenrail and llama.cpp.
//
//     struct llama_sampler *sampler;
//     tokenrail_error *error;
//     if (tokenrail_llama_sampler_init(vocab, "json-schema", schema, &sampler, &error)) { ... }
//     llama_sampler_chain_add(chain, sampler);
//
// Put it first in the chain, since top-k and the like could drop every token that it allows. Give
// it only generated tokens to accept, and not the prompt's. The rules of tokenrail.h hold here too.
#ifndef TOKENRAIL_LLAMA_H
#define TOKENRAIL_LLAMA_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "llama.h"
#include "tokenrail.h"

// Names that end in an underscore are private to this file.

typedef struct {
    tokenrail_matcher *matcher;
    // The first failure since the start or the last reset. After one, only a stop token is allowed.
    tokenrail_error *error;
    // Copied at the start, so that they are known whatever has happened to the matcher.
    uint32_t *stops;
    size_t stop_count;
} tokenrail_llama_state_;

static inline tokenrail_status tokenrail_llama_fail_(tokenrail_status status, const char *message,
                                                     tokenrail_error **error) {
    if (error) *error = tokenrail_error_new(message);
    return status;
}

// Points `text` at the bytes of a token, or at the name of a special one, and returns their length.
// `room` must be long enough; with NULL, this only measures.
static inline size_t tokenrail_llama_spell_(const struct llama_vocab *vocab, llama_token token,
                                            bool is_special, char *room, const uint8_t **text) {
    if (is_special) {
        *text = (const uint8_t *)llama_vocab_get_text(vocab, token);
        return strlen((const char *)*text);
    }
    char none;
    const int32_t length = abs(llama_token_to_piece(vocab, token, &none, 0, 0, false));
    if (room) llama_token_to_piece(vocab, token, room, length, 0, false);
    *text = (const uint8_t *)room;
    return (size_t)length;
}

// Whether a token is never text. llama.cpp calls some markers user-defined, so as to print them for
// its parsers. They are told by their form, as `<|channel|>` and `<|tool_call>`.
static inline bool tokenrail_llama_is_special_(const struct llama_vocab *vocab, llama_token token) {
    const int attributes = llama_vocab_get_attr(vocab, token);
    if (attributes & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN | LLAMA_TOKEN_ATTR_UNUSED))
        return true;
    const char *name = llama_vocab_get_text(vocab, token), *wide_bar = "\xEF\xBD\x9C";
    const size_t length = strlen(name);
    return (attributes & LLAMA_TOKEN_ATTR_USER_DEFINED) && length > 4 && name[0] == '<' &&
           name[length - 1] == '>' &&
           (name[1] == '|' || name[length - 2] == '|' || !memcmp(name + 1, wide_bar, 3) ||
            !memcmp(name + length - 4, wide_bar, 3));
}

// Makes the vocabulary of a model. Its end-of-generation tokens are the EOS ids, and its control
// tokens are special: a grammar may name them, but they are never text.
//
// Ownership: borrows `vocab` for the call. The caller frees `*out`. Threads: any.
static inline tokenrail_status tokenrail_llama_vocabulary(const struct llama_vocab *vocab,
                                                          tokenrail_vocabulary **out,
                                                          tokenrail_error **error) {
    if (out) *out = NULL;
    if (!vocab)
        return tokenrail_llama_fail_(TOKENRAIL_ERROR_NULL_POINTER, "`vocab` is NULL", error);
    const size_t count = (size_t)llama_vocab_n_tokens(vocab);
    if (count == 0 || llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_NONE) {
        return tokenrail_llama_fail_(TOKENRAIL_ERROR_VOCABULARY, "the model has no tokenizer",
                                     error);
    }
    const uint8_t **tokens = (const uint8_t **)calloc(count, sizeof *tokens);
    size_t *lengths = (size_t *)calloc(count, sizeof *lengths);
    bool *is_special = (bool *)calloc(count, sizeof *is_special);
    uint32_t *eos = (uint32_t *)calloc(count, sizeof *eos);
    char *bytes = NULL;
    size_t eos_count = 0, total = 0;
    if (tokens && lengths && is_special && eos) {
        for (llama_token id = 0; (size_t)id < count; id++) {
            is_special[id] = tokenrail_llama_is_special_(vocab, id);
            if (llama_vocab_is_eog(vocab, id)) eos[eos_count++] = (uint32_t)id;
            total += tokenrail_llama_spell_(vocab, id, is_special[id], NULL, &tokens[id]);
        }
        bytes = (char *)malloc(total + 1);
    }
    tokenrail_status status;
    if (bytes) {
        char *room = bytes;
        for (llama_token id = 0; (size_t)id < count; id++) {
            lengths[id] = tokenrail_llama_spell_(vocab, id, is_special[id], room, &tokens[id]);
            room += lengths[id];
        }
        status = tokenrail_vocabulary_from_tokens(tokens, lengths, is_special, count, eos,
                                                  eos_count, out, error);
    } else {
        status = tokenrail_llama_fail_(TOKENRAIL_ERROR_LIMIT, "out of memory", error);
    }
    free(bytes);
    free(eos);
    free(is_special);
    free(lengths);
    free(tokens);
    return status;
}

static inline const char *tokenrail_llama_name_(const struct llama_sampler *sampler) {
    (void)sampler;
    return "tokenrail";
}

static inline void tokenrail_llama_accept_(struct llama_sampler *sampler, llama_token token) {
    tokenrail_llama_state_ *state = (tokenrail_llama_state_ *)sampler->ctx;
    if (!state->error) tokenrail_matcher_accept(state->matcher, (uint32_t)token, &state->error);
}

// For a few candidates, asking about each is quicker than a mask, which may have to be built.
#define TOKENRAIL_LLAMA_FEW_ 4

static inline void tokenrail_llama_ask_(tokenrail_llama_state_ *state,
                                        llama_token_data_array *candidates) {
    bool is_refused[TOKENRAIL_LLAMA_FEW_];
    for (size_t i = 0; i < candidates->size; i++) {
        const uint32_t token = (uint32_t)candidates->data[i].id;
        size_t valid;
        if (tokenrail_matcher_count_valid(state->matcher, &token, 1, &valid, &state->error)) return;
        is_refused[i] = valid == 0;
    }
    for (size_t i = 0; i < candidates->size; i++) {
        if (is_refused[i]) candidates->data[i].logit = -INFINITY;
    }
}

static inline void tokenrail_llama_mask_(tokenrail_llama_state_ *state,
                                         llama_token_data_array *candidates) {
    const int32_t *mask;
    size_t words;
    if (tokenrail_matcher_mask(state->matcher, &mask, &words, &state->error)) return;
    llama_token_data *const end = candidates->data + candidates->size;
    for (llama_token_data *candidate = candidates->data; candidate < end; candidate++) {
        const uint32_t token = (uint32_t)candidate->id;
        const bool is_allowed =
            token / 32 < words && ((uint32_t)mask[token / 32] >> token % 32 & 1);
        if (!is_allowed) candidate->logit = -INFINITY;
    }
}

static inline void tokenrail_llama_apply_(struct llama_sampler *sampler,
                                          llama_token_data_array *candidates) {
    tokenrail_llama_state_ *state = (tokenrail_llama_state_ *)sampler->ctx;
    candidates->sorted = false;
    if (!state->error && candidates->size <= TOKENRAIL_LLAMA_FEW_) {
        tokenrail_llama_ask_(state, candidates);
    } else if (!state->error) {
        tokenrail_llama_mask_(state, candidates);
    }
    for (size_t i = 0; state->error && i < candidates->size; i++) {
        bool is_stop = false;
        for (size_t stop = 0; stop < state->stop_count; stop++) {
            is_stop |= state->stops[stop] == (uint32_t)candidates->data[i].id;
        }
        if (!is_stop) candidates->data[i].logit = -INFINITY;
    }
}

static inline void tokenrail_llama_reset_(struct llama_sampler *sampler) {
    tokenrail_llama_state_ *state = (tokenrail_llama_state_ *)sampler->ctx;
    tokenrail_error_free(state->error);
    tokenrail_matcher_reset(state->matcher, &state->error);
}

static inline void tokenrail_llama_free_state_(tokenrail_llama_state_ *state) {
    if (!state) return;
    tokenrail_matcher_free(state->matcher);
    tokenrail_error_free(state->error);
    free(state->stops);
    free(state);
}

static inline void tokenrail_llama_free_(struct llama_sampler *sampler) {
    tokenrail_llama_free_state_((tokenrail_llama_state_ *)sampler->ctx);
}

static inline struct llama_sampler *tokenrail_llama_clone_(const struct llama_sampler *sampler);

// Makes a sampler that goes on from a matcher, with its stop tokens and token budget. The matcher's
// vocabulary must be the model's. A server keeps one compiler, and calls this for each request.
//
// Ownership: forks `matcher`, which stays the caller's. Free `*out` with llama_sampler_free, or
// give it to a chain. Threads: exclusive, for the matcher now and for the sampler later.
static inline tokenrail_status tokenrail_llama_sampler_from_matcher(
    const tokenrail_matcher *matcher, struct llama_sampler **out, tokenrail_error **error) {
    // llama.cpp adds members to this struct now and then. Those that are left out are NULL.
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
    static struct llama_sampler_i methods = {
        tokenrail_llama_name_,  tokenrail_llama_accept_, tokenrail_llama_apply_,
        tokenrail_llama_reset_, tokenrail_llama_clone_,  tokenrail_llama_free_,
    };
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
    if (!out) return tokenrail_llama_fail_(TOKENRAIL_ERROR_NULL_POINTER, "`out` is NULL", error);
    *out = NULL;
    size_t stops = 0;
    tokenrail_matcher_stop_tokens(matcher, NULL, 0, &stops, NULL);
    tokenrail_llama_state_ *state = (tokenrail_llama_state_ *)calloc(1, sizeof *state);
    if (state) state->stops = (uint32_t *)calloc(stops + 1, sizeof *state->stops);

    tokenrail_status status =
        state && state->stops
            ? tokenrail_matcher_stop_tokens(matcher, state->stops, stops, &state->stop_count, error)
            : tokenrail_llama_fail_(TOKENRAIL_ERROR_LIMIT, "out of memory", error);
    if (!status) status = tokenrail_matcher_fork(matcher, &state->matcher, error);
    if (status) {
        tokenrail_llama_free_state_(state);
    } else {
        *out = llama_sampler_init(&methods, state);
    }
    return status;
}

static inline struct llama_sampler *tokenrail_llama_clone_(const struct llama_sampler *sampler) {
    const tokenrail_llama_state_ *state = (const tokenrail_llama_state_ *)sampler->ctx;
    struct llama_sampler *clone;
    if (!tokenrail_llama_sampler_from_matcher(state->matcher, &clone, NULL) && state->error) {
        ((tokenrail_llama_state_ *)clone->ctx)->error =
            tokenrail_error_new(tokenrail_error_message(state->error));
    }
    return clone;
}

// Makes a sampler for a grammar, with `syntax` and `text` as for tokenrail_grammar_from_text. It
// reads the vocabulary each time, which takes tens of milliseconds.
//
// Ownership: borrows `vocab` for the call. Free `*out` with llama_sampler_free, or give it to a
// chain. Threads: any, and later exclusive for the sampler.
static inline tokenrail_status tokenrail_llama_sampler_init(const struct llama_vocab *vocab,
                                                            const char *syntax, const char *text,
                                                            struct llama_sampler **out,
                                                            tokenrail_error **error) {
    tokenrail_vocabulary *vocabulary = NULL;
    tokenrail_compiler *compiler = NULL;
    tokenrail_compiled *compiled = NULL;
    tokenrail_matcher *matcher = NULL;
    if (out) *out = NULL;
    tokenrail_status status = tokenrail_llama_vocabulary(vocab, &vocabulary, error);
    if (!status) status = tokenrail_compiler_new(vocabulary, NULL, &compiler, error);
    if (!status) status = tokenrail_compile_text(compiler, syntax, text, NULL, &compiled, error);
    if (!status) status = tokenrail_matcher_new(compiled, NULL, 0, &matcher, error);
    if (!status) status = tokenrail_llama_sampler_from_matcher(matcher, out, error);
    tokenrail_matcher_free(matcher);
    tokenrail_compiled_free(compiled);
    tokenrail_compiler_free(compiler);
    tokenrail_vocabulary_free(vocabulary);
    return status;
}

static inline tokenrail_llama_state_ *tokenrail_llama_state_of_(
    const struct llama_sampler *sampler) {
    const bool is_ours =
        sampler && strcmp(llama_sampler_name(sampler), tokenrail_llama_name_(sampler)) == 0;
    return is_ours ? (tokenrail_llama_state_ *)sampler->ctx : NULL;
}

// Why the sampler has failed, or NULL if it has not, or is not one of ours. llama.cpp gives a
// sampler no way to fail, so after a refused token or a passed limit this one allows only stop
// tokens, until it is reset. Check this when a generation ends.
//
// Ownership: the error is the sampler's, until a reset. Threads: exclusive.
static inline const tokenrail_error *tokenrail_llama_sampler_error(
    const struct llama_sampler *sampler) {
    const tokenrail_llama_state_ *state = tokenrail_llama_state_of_(sampler);
    return state ? state->error : NULL;
}

// The sampler's matcher, to set a token budget or roll back, or NULL if it is not one of ours.
//
// Ownership: the matcher is the sampler's. Threads: exclusive.
static inline tokenrail_matcher *tokenrail_llama_sampler_matcher(struct llama_sampler *sampler) {
    const tokenrail_llama_state_ *state = tokenrail_llama_state_of_(sampler);
    return state ? state->matcher : NULL;
}

#endif  // TOKENRAIL_LLAMA_H
