// Answers a question with llama.cpp, under a grammar.
#include <stdio.h>

#include <tokenrail_llama.h>

enum { MAX_PROMPT_TOKENS = 1024, MAX_NEW_TOKENS = 200 };

static void require(bool is_ok, const char *message) {
    if (is_ok) return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

// Returns the number of tokens.
static int32_t make_prompt(const struct llama_model *model, const char *question,
                           llama_token *tokens) {
    static char text[16 * MAX_PROMPT_TOKENS];
    const struct llama_chat_message message = {"user", question};
    const char *template_ = llama_model_chat_template(model, NULL);
    const int32_t length =
        llama_chat_apply_template(template_, &message, 1, true, text, sizeof text);
    require(length >= 0, "the model's chat template is not known");
    require((size_t)length <= sizeof text, "the question is too long");
    const int32_t count = llama_tokenize(llama_model_get_vocab(model), text, length, tokens,
                                         MAX_PROMPT_TOKENS, true, true);
    require(count > 0, "the question is too long");
    return count;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: llama MODEL.gguf SYNTAX GRAMMAR_TEXT QUESTION");
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    require(model, "the model could not be loaded");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    struct llama_sampler *grammar;
    tokenrail_error *error;
    tokenrail_llama_sampler_init(vocab, argv[2], argv[3], &grammar, &error);
    // With a budget, the text is complete before the tokens run out.
    if (!error)
        tokenrail_matcher_set_token_budget(tokenrail_llama_sampler_matcher(grammar), MAX_NEW_TOKENS,
                                           &error);
    require(!error, tokenrail_error_message(error));
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, grammar);
    llama_sampler_chain_add(chain, llama_sampler_init_greedy());

    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = MAX_PROMPT_TOKENS + MAX_NEW_TOKENS;
    parameters.n_threads = parameters.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, parameters);
    require(context, "the context could not be made");

    llama_token tokens[MAX_PROMPT_TOKENS];
    for (int32_t count = make_prompt(model, argv[4], tokens);; count = 1) {
        require(llama_decode(context, llama_batch_get_one(tokens, count)) == 0, "decoding failed");
        tokens[0] = llama_sampler_sample(chain, context, -1);
        if (llama_vocab_is_eog(vocab, tokens[0])) break;
        char piece[1024];
        const int32_t length = llama_token_to_piece(vocab, tokens[0], piece, sizeof piece, 0, true);
        require(length >= 0, "a token is too long");
        fwrite(piece, 1, (size_t)length, stdout);
        fflush(stdout);
    }
    putchar('\n');
    const tokenrail_error *failure = tokenrail_llama_sampler_error(grammar);
    require(!failure, tokenrail_error_message(failure));

    llama_sampler_free(chain);
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
    return 0;
}
