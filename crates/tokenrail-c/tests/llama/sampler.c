// The sampler, against the real llama.cpp. Usage: sampler SMOLLM2.gguf MARKERS.gguf.
// `cargo xtask peers llama-cpp` runs it under AddressSanitizer.
#include "../library/check.h"
#include "tokenrail_llama.h"

static const struct llama_vocab *vocab;
static llama_token count, eos;
static llama_token_data *data;

static void no_log(enum ggml_log_level level, const char *text, void *unused) {
    (void)level, (void)text, (void)unused;
}

static llama_token token_of(const char *text) {
    llama_token token;
    REQUIRE(llama_tokenize(vocab, text, (int32_t)strlen(text), &token, 1, false, true) == 1);
    return token;
}

// Asks both ways, with every token in reverse order and with this one alone. They must agree.
static bool allows(struct llama_sampler *sampler, llama_token token) {
    for (llama_token id = 0; id < count; id++)
        data[count - 1 - id] = (llama_token_data){id, 1.5f, 0};
    llama_token_data one = {token, 1.5f, 0};
    llama_token_data_array all = {data, (size_t)count, -1, true}, single = {&one, 1, -1, false};
    llama_sampler_apply(sampler, &all);
    llama_sampler_apply(sampler, &single);
    REQUIRE(data[count - 1 - token].logit == one.logit && !all.sorted);
    REQUIRE(one.logit == 1.5f || one.logit == -INFINITY);
    return one.logit == 1.5f;
}

static void the_vocabulary_is_the_one_that_we_read_from_the_file(const char *path) {
    tokenrail_vocabulary *ours[2];
    OK(tokenrail_llama_vocabulary(vocab, &ours[0], &error));
    OK(tokenrail_vocabulary_from_file(path, NULL, 0, 0, &ours[1], &error));
    for (llama_token id = 0; id < count; id++) {
        uint8_t bytes[2][256];
        size_t lengths[2];
        for (int i = 0; i < 2; i++)
            OK(tokenrail_vocabulary_token_bytes(ours[i], (uint32_t)id, bytes[i], 256, &lengths[i],
                                                &error));
        REQUIRE(lengths[0] == lengths[1] && !memcmp(bytes[0], bytes[1], lengths[0]));
    }
    for (int i = 0; i < 2; i++) tokenrail_vocabulary_free(ours[i]);
}

static void clone_reset_and_failure(void) {
    const llama_token a = token_of("a"), b = token_of("b");
    struct llama_sampler *sampler;
    OK(tokenrail_llama_sampler_init(vocab, "regex", "ab", &sampler, &error));
    REQUIRE(allows(sampler, a) && allows(sampler, token_of("ab")) && !allows(sampler, b) &&
            !allows(sampler, eos));
    llama_sampler_accept(sampler, a);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    llama_sampler_accept(sampler, b);
    REQUIRE(allows(sampler, eos) && !allows(sampler, b) && allows(clone, b) && !allows(clone, eos));
    llama_sampler_accept(sampler, eos);
    REQUIRE(allows(sampler, eos) && !tokenrail_llama_sampler_error(sampler));
    llama_sampler_reset(sampler);
    REQUIRE(allows(sampler, a) && !allows(sampler, eos));
    llama_sampler_free(sampler);

    llama_sampler_accept(clone, LLAMA_TOKEN_NULL);
    struct llama_sampler *failed = llama_sampler_clone(clone);
    llama_sampler_free(clone);
    REQUIRE(strstr(tokenrail_error_message(tokenrail_llama_sampler_error(failed)), "not allowed"));
    REQUIRE(allows(failed, eos) && !allows(failed, b));
    llama_sampler_reset(failed);
    REQUIRE(allows(failed, a) && !tokenrail_llama_sampler_error(failed));
    llama_sampler_free(failed);
}

static void a_control_token_is_allowed_only_by_name(void) {
    struct llama_sampler *text, *named;
    OK(tokenrail_llama_sampler_init(vocab, "regex", ".+", &text, &error));
    OK(tokenrail_llama_sampler_init(vocab, "lark", "start: <|im_start|> \"a\"", &named, &error));
    REQUIRE(!allows(text, token_of("<|im_start|>")) && allows(named, token_of("<|im_start|>")));
    llama_sampler_free(text);
    llama_sampler_free(named);
}

static void a_user_defined_marker_is_no_text(const char *path) {
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(path, parameters);
    REQUIRE(model);
    const struct llama_vocab *const usual = vocab;
    vocab = llama_model_get_vocab(model);
    const llama_token marker = token_of("<|channel|>");
    REQUIRE(llama_vocab_get_attr(vocab, marker) == LLAMA_TOKEN_ATTR_USER_DEFINED);
    the_vocabulary_is_the_one_that_we_read_from_the_file(path);
    struct llama_sampler *text, *named;
    OK(tokenrail_llama_sampler_init(vocab, "regex", ".+", &text, &error));
    OK(tokenrail_llama_sampler_init(vocab, "lark", "start: <|channel|> \"a\"", &named, &error));
    REQUIRE(!allows(text, marker) && allows(named, marker) && allows(text, token_of("<think>")));
    llama_sampler_free(text);
    llama_sampler_free(named);
    llama_model_free(model);
    vocab = usual;
}

static void bad_arguments(void) {
    struct llama_sampler *sampler, *greedy = llama_sampler_init_greedy();
    FAILS(NULL_POINTER, "`vocab`",
          tokenrail_llama_sampler_init(NULL, "regex", "a", &sampler, &error));
    FAILS(NULL_POINTER, "`out`", tokenrail_llama_sampler_init(vocab, "regex", "a", NULL, &error));
    FAILS(NULL_POINTER, "`matcher`", tokenrail_llama_sampler_from_matcher(NULL, &sampler, &error));
    FAILS(GRAMMAR, "(a", tokenrail_llama_sampler_init(vocab, "regex", "(a", &sampler, &error));
    REQUIRE(!sampler && !tokenrail_llama_sampler_matcher(greedy) &&
            !tokenrail_llama_sampler_error(NULL));
    llama_sampler_free(greedy);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    llama_log_set(no_log, NULL);
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(argv[1], parameters);
    REQUIRE(model);
    vocab = llama_model_get_vocab(model);
    count = llama_vocab_n_tokens(vocab), eos = llama_vocab_eos(vocab);
    data = calloc((size_t)count, sizeof *data);
    the_vocabulary_is_the_one_that_we_read_from_the_file(argv[1]);
    clone_reset_and_failure();
    a_control_token_is_allowed_only_by_name();
    a_user_defined_marker_is_no_text(argv[2]);
    bad_arguments();
    free(data);
    llama_model_free(model);
    return 0;
}
