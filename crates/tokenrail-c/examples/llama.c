// Answers a question with llama.cpp, under a grammar and with drafts from it.
#include <stdio.h>

#include <tokenrail_llama.h>

enum { MAX_PROMPT_TOKENS = 1024, MAX_NEW_TOKENS = 200, MAX_DRAFTS = 8 };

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

static ptrdiff_t encode(void *vocab, const char *text, size_t length, uint32_t *tokens,
                       size_t capacity) {
    return llama_tokenize(vocab, text, (int32_t)length, (llama_token *)tokens, (int32_t)capacity,
                          false, false);
}

static void print_token(const struct llama_vocab *vocab, llama_token token) {
    char piece[1024];
    const int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, true);
    require(length >= 0, "a token is too long");
    fwrite(piece, 1, (size_t)length, stdout);
    fflush(stdout);
}

// Reads tokens from a position on, and keeps the logits after the last `outputs` of them.
static void decode(struct llama_context *context, const llama_token *tokens, int32_t count,
                   llama_pos position, int32_t outputs) {
    struct llama_batch batch = llama_batch_init(count, 0, 1);
    for (int32_t i = 0; i < count; i++) {
        batch.token[i] = tokens[i];
        batch.pos[i] = position + i;
        batch.n_seq_id[i] = 1;
        batch.seq_id[i][0] = 0;
        batch.logits[i] = i >= count - outputs;
    }
    batch.n_tokens = count;
    // This forgets the drafts that were wrong.
    require(llama_memory_seq_rm(llama_get_memory(context), 0, position, -1),
            "this model cannot take drafts back");
    require(llama_decode(context, batch) == 0, "decoding failed");
    llama_batch_free(batch);
}

int main(int argc, char **argv) {
    require(argc == 5 || argc == 6, "usage: llama MODEL.gguf SYNTAX GRAMMAR_TEXT QUESTION [DRAFTS]");
    const int most_drafts = argc == 6 ? atoi(argv[5]) : 4;
    require(most_drafts >= 0 && most_drafts <= MAX_DRAFTS, "DRAFTS must be from 0 to 8");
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
    parameters.n_ctx = MAX_PROMPT_TOKENS + MAX_NEW_TOKENS + MAX_DRAFTS;
    parameters.n_threads = parameters.n_threads_batch = 1;
    struct llama_context *context = llama_init_from_model(model, parameters);
    require(context, "the context could not be made");

    // The tokens that the model has not read yet, and then the drafts.
    llama_token tokens[MAX_PROMPT_TOKENS + MAX_DRAFTS];
    int32_t unread = make_prompt(model, argv[4], tokens), passes = 0;
    tokenrail_matcher *matcher = tokenrail_llama_sampler_matcher(grammar);
    tokenrail_drafter *drafter;
    tokenrail_drafter_new(&drafter, &error);
    if (!error) tokenrail_matcher_set_prompt(matcher, (uint32_t *)tokens, (size_t)unread, &error);
    require(!error, tokenrail_error_message(error));

    bool is_over = false;
    for (llama_pos position = 0; !is_over; passes++) {
        size_t drafts;
        tokenrail_drafter_propose(drafter, matcher, encode, (void *)vocab,
                                  (uint32_t *)tokens + unread, (size_t)most_drafts, &drafts, &error);
        require(!error, tokenrail_error_message(error));
        const int32_t count = unread + (int32_t)drafts;
        decode(context, tokens, count, position, 1 + (int32_t)drafts);
        // Each token is sampled as without drafts. A right draft only means that its logits are there.
        for (int32_t read = unread;; read++) {
            const llama_token token = llama_sampler_sample(chain, context, read - 1);
            is_over = llama_vocab_is_eog(vocab, token);
            if (!is_over) print_token(vocab, token);
            if (is_over || read == count || token != tokens[read]) {
                tokens[0] = token;
                position += read;
                unread = 1;
                break;
            }
        }
    }
    fprintf(stderr, "%d passes\n", (int)passes);
    putchar('\n');
    const tokenrail_error *failure = tokenrail_llama_sampler_error(grammar);
    require(!failure, tokenrail_error_message(failure));

    tokenrail_drafter_free(drafter);
    llama_sampler_free(chain);
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
    return 0;
}
