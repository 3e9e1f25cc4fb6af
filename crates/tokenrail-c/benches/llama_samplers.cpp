// Times our sampler beside llama.cpp's grammar sampler, on the same GBNF, logits and tokens.
// Usage: llama_samplers MODEL.gguf GRAMMAR.gbnf... `cargo xtask peers llama-cpp` runs it.
//
// A step is `apply` and `accept`. "Full" applies the grammar to the whole vocabulary. "Usual" is
// what llama.cpp's programs do: check the sampled token alone, and the whole vocabulary only if it
// fails. Each way has samplers of its own, which start cold and are reset between texts.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include <llama-cpp.h>
#include <tokenrail_llama.h>

using Candidates = std::vector<llama_token_data>;

const char *const PEOPLE[] = {"Marie Curie",    "Alan Turing",  "Frida Kahlo",
                              "Nelson Mandela", "Ada Lovelace", "Mozart"};
constexpr int MAX_TOKENS = 100;

void require(bool is_ok, const std::string &message) {
    if (is_ok) return;
    std::fprintf(stderr, "%s\n", message.c_str());
    std::exit(1);
}

template <typename Work>
double microseconds(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
}

llama_token_data_array array_of(Candidates &candidates) {
    return {candidates.data(), candidates.size(), -1, false};
}

struct Contender {
    bool is_ours, checks_first;
    llama_sampler_ptr sampler = {};
    Candidates masked = {};
    std::vector<double> steps = {};

    // `proposed` was sampled without the grammar. Returns whether that was refused.
    bool apply(const Candidates &logits, llama_token proposed) {
        Candidates one = {{proposed, 1, 0}};
        masked = logits;
        auto single = array_of(one), all = array_of(masked);
        steps.push_back(microseconds([&] {
            if (checks_first) llama_sampler_apply(sampler.get(), &single);
            if (!checks_first || one[0].logit == -INFINITY)
                llama_sampler_apply(sampler.get(), &all);
        }));
        return masked[size_t(proposed)].logit == -INFINITY;
    }

    void accept(llama_token token) {
        steps.back() += microseconds([&] { llama_sampler_accept(sampler.get(), token); });
    }
};

llama_token sample(llama_sampler *chain, Candidates candidates) {
    auto array = array_of(candidates);
    llama_sampler_apply(chain, &array);
    return array.data[array.selected].id;
}

// The two may differ on control tokens, which llama.cpp reads as text, and on parts of characters.
void require_equal_masks(const llama_vocab *vocab, const Candidates &ours,
                         const Candidates &theirs) {
    for (size_t i = 0; i < ours.size(); i++) {
        if (ours[i].logit == theirs[i].logit) continue;
        char piece[256];
        const int length = llama_token_to_piece(vocab, ours[i].id, piece, sizeof piece, 0, false);
        const bool is_ascii =
            std::all_of(piece, piece + length, [](char byte) { return (byte & 0x80) == 0; });
        const bool is_excused = !is_ascii ||
                                (length == 0 && !llama_vocab_is_eog(vocab, ours[i].id)) ||
                                (length > 0 && piece[0] == 0);
        require(is_excused, "the masks differ at token " + std::to_string(i));
    }
}

// Generates one text, and notes for each step whether the first token that was sampled was refused.
void generate(llama_context *context, llama_sampler *chain, const std::string &question,
              std::vector<Contender> &contenders, std::vector<bool> &refusals) {
    const llama_vocab *vocab = llama_model_get_vocab(llama_get_model(context));
    const std::string prompt =
        "<|im_start|>user\n" + question + "<|im_end|>\n<|im_start|>assistant\n";
    std::vector<llama_token> tokens(prompt.size());
    tokens.resize(size_t(llama_tokenize(vocab, prompt.data(), int(prompt.size()), tokens.data(),
                                        int(tokens.size()), false, true)));
    llama_memory_clear(llama_get_memory(context), true);
    for (int step = 0; step < MAX_TOKENS && (step == 0 || !llama_vocab_is_eog(vocab, tokens[0]));
         step++) {
        require(llama_decode(context, llama_batch_get_one(tokens.data(), int(tokens.size()))) == 0,
                "decoding failed");
        Candidates logits;
        const float *row = llama_get_logits_ith(context, -1);
        for (llama_token id = 0; id < llama_vocab_n_tokens(vocab); id++)
            logits.push_back({id, row[id], 0});
        const llama_token proposed = sample(chain, logits);
        // They take turns to go first, right after the model has emptied the caches.
        const auto in_turn = [&](size_t i) -> Contender & {
            return contenders[(i + refusals.size()) % contenders.size()];
        };
        size_t refused = 0;
        for (size_t i = 0; i < contenders.size(); i++)
            refused += in_turn(i).apply(logits, proposed);
        require_equal_masks(vocab, contenders[0].masked, contenders[1].masked);
        // A token that both allow.
        for (size_t i = 0; i < logits.size(); i++)
            logits[i].logit =
                std::min(contenders[0].masked[i].logit, contenders[1].masked[i].logit);
        tokens = {refused ? sample(chain, logits) : proposed};
        for (size_t i = 0; i < contenders.size(); i++) in_turn(i).accept(tokens[0]);
        refusals.push_back(refused > 0);
    }
    for (Contender &contender : contenders) {
        require(!tokenrail_llama_sampler_error(contender.sampler.get()), "our sampler failed");
        llama_sampler_reset(contender.sampler.get());
    }
}

void print_row(const std::string &title, std::vector<double> ours, std::vector<double> theirs) {
    const auto mean = [](const auto &times) {
        return std::accumulate(times.begin(), times.end(), 0.0) / double(times.size());
    };
    const auto median = [](auto &times) {
        return std::sort(times.begin(), times.end()), times[times.size() / 2];
    };
    std::printf("| %s | %zu | %.1f | %.1f | %.1f | %.1f | %.1f |\n", title.c_str(), ours.size(),
                mean(ours), mean(theirs), mean(theirs) / mean(ours), median(ours), median(theirs));
}

void compare(llama_context *context, const std::filesystem::path &path) {
    std::stringstream grammar;
    grammar << std::ifstream(path).rdbuf();
    const llama_vocab *vocab = llama_model_get_vocab(llama_get_model(context));
    std::vector<Contender> contenders;
    for (int i = 0; i < 4; i++) {
        contenders.push_back({i % 2 == 0, i >= 2});
        llama_sampler *sampler = nullptr;
        if (contenders.back().is_ours) {
            tokenrail_llama_sampler_init(vocab, "gbnf", grammar.str().c_str(), &sampler, nullptr);
        } else {
            sampler = llama_sampler_init_grammar(vocab, grammar.str().c_str(), "root");
        }
        require(sampler, path.string() + " is refused");
        contenders.back().sampler.reset(sampler);
    }
    const llama_sampler_ptr chain(llama_sampler_chain_init(llama_sampler_chain_default_params()));
    for (auto *part : {llama_sampler_init_top_k(40), llama_sampler_init_temp(0.8f),
                       llama_sampler_init_dist(1)}) {
        llama_sampler_chain_add(chain.get(), part);
    }
    const std::string name = path.filename(), form = name == "json.gbnf" ? "in JSON" : "as a list";
    std::vector<bool> refusals;
    for (const std::string person : PEOPLE) {
        generate(context, chain.get(),
                 "Give the name, year of birth and works of " + person + " " + form + ".",
                 contenders, refusals);
    }

    std::vector<double> passed[2];
    for (size_t step = 0; step < refusals.size(); step++) {
        for (size_t side = 0; side < 2 && !refusals[step]; side++)
            passed[side].push_back(contenders[2 + side].steps[step]);
    }
    print_row("`" + name + "` | Full", contenders[0].steps, contenders[1].steps);
    print_row("`" + name + "` | Usual", contenders[2].steps, contenders[3].steps);
    print_row("`" + name + "` | Usual, where the token passes", passed[0], passed[1]);
}

int main(int argc, char **argv) {
    require(argc >= 3, "usage: llama_samplers MODEL.gguf GRAMMAR.gbnf...");
    llama_log_set([](ggml_log_level, const char *, void *) {}, nullptr);
    llama_backend_init();
    const llama_model_ptr model(llama_model_load_from_file(argv[1], llama_model_default_params()));
    require(bool(model), "the model could not be loaded");
    llama_context_params parameters = llama_context_default_params();
    parameters.n_threads = parameters.n_threads_batch = 1;
    const llama_context_ptr context(llama_init_from_model(model.get(), parameters));
    std::puts(
        "| Grammar | Way | Steps | Ours, µs | llama.cpp, µs | Ratio | Our median | Its median "
        "|\n|---|---|--:|--:|--:|--:|--:|--:|");
    for (int i = 2; i < argc; i++) compare(context.get(), argv[i]);
}
