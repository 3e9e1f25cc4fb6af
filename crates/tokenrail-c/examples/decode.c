// A whole decode loop, with no model: the tokens are the 256 bytes, and the logits are random.
#include <stdio.h>
#include <stdlib.h>

#include <tokenrail.h>

enum { EOS = 256, SIZE = 257 };

static tokenrail_error *error;

static void check(tokenrail_status status) {
    if (status == TOKENRAIL_OK) return;
    fprintf(stderr, "%s\n", tokenrail_error_message(error));
    tokenrail_error_free(error);
    exit(1);
}

int main(void) {
    // With a real model: tokenrail_vocabulary_from_file("tokenizer.json", NULL, 0, 0, ...).
    uint8_t bytes[SIZE];
    const uint8_t *tokens[SIZE];
    size_t lengths[SIZE];
    for (int id = 0; id < SIZE; id++) {
        bytes[id] = (uint8_t)id;
        tokens[id] = &bytes[id];
        lengths[id] = 1;
    }
    const uint32_t eos = EOS;
    tokenrail_vocabulary *vocabulary;
    check(tokenrail_vocabulary_from_tokens(tokens, lengths, NULL, SIZE, &eos, 1, &vocabulary,
                                           &error));
    tokenrail_compiler *compiler;  // one for each model
    check(tokenrail_compiler_new(vocabulary, NULL, &compiler, &error));

    const char *schema =
        "{\"type\": \"object\", \"required\": [\"age\"],"
        " \"properties\": {\"age\": {\"type\": \"integer\", \"minimum\": 18, \"maximum\": 99}}}";
    tokenrail_options *options;
    check(tokenrail_options_new(&options, &error));
    check(tokenrail_options_set(options, "whitespace", "compact", &error));
    tokenrail_compiled *compiled;  // one for each schema
    check(tokenrail_compile_text(compiler, "json-schema", schema, options, &compiled, &error));
    tokenrail_matcher *matcher;  // one for each request
    check(tokenrail_matcher_new(compiled, NULL, 0, &matcher, &error));

    for (uint32_t best = 0; best != EOS;) {
        float logits[SIZE];
        for (int id = 0; id < SIZE; id++) logits[id] = (float)rand();
        check(tokenrail_matcher_apply(matcher, logits, TOKENRAIL_DTYPE_F32, SIZE, &error));
        for (uint32_t id = 0; id < SIZE; id++) {
            if (logits[id] > logits[best]) best = id;
        }
        check(tokenrail_matcher_accept(matcher, best, &error));
        putchar(best == EOS ? '\n' : (int)best);
    }

    tokenrail_matcher_free(matcher);
    tokenrail_compiled_free(compiled);
    tokenrail_options_free(options);
    tokenrail_compiler_free(compiler);
    tokenrail_vocabulary_free(vocabulary);
    return 0;
}
