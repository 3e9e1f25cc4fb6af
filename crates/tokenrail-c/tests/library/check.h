// Assertions for the C tests.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tokenrail.h"

// What the calls in OK and FAILS are given as their last argument.
static __thread tokenrail_error *error;

static inline void require_at(bool is_true, const char *what, int line) {
    if (is_true) return;
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, what, tokenrail_error_message(error));
    exit(1);
}

static inline void fails_at(tokenrail_status found, tokenrail_status status, const char *part,
                            int line) {
    require_at(found == status, "another status was expected", line);
    require_at(error && strstr(tokenrail_error_message(error), part), part, line);
    tokenrail_error_free(error);
    error = NULL;
}

#define REQUIRE(condition) require_at(condition, #condition, __LINE__)
#define OK(call) require_at((call) == TOKENRAIL_OK && !error, #call, __LINE__)
// The call fails with TOKENRAIL_ERROR_<status>, and a message that holds `part`.
#define FAILS(status, part, call) fails_at(call, TOKENRAIL_ERROR_##status, part, __LINE__)
