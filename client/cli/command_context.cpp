#include "client/cli/command_context.h"

#include <format>
#include <iostream>
#include <span>
#include <utility>

#include "client/cli/gzip.h"
#include "client/cli/helper_requests.h"
#include "codecs/outline.h"
#include "common/base/advice.h"
#include "common/base/fields.h"
#include "common/filters/chain.h"

namespace sluice::cli {
namespace {

// Building a step may take some megabytes. A longer chain is left to the server, which counts its
// steps against a limit first.
constexpr std::size_t kMostStepsBuiltHere = 8;
constexpr std::size_t kMostChainBytes = 4 << 20;
constexpr std::size_t kMostHeaderBytes = 1 << 20;
constexpr std::uint64_t kMostKernelChannels = 16;

[[noreturn]] void ThrowAt(const std::string& location, const Error& error) {
  throw Error(location.empty() ? error.status() : WithContext(location, error.status()));
}

}  // namespace

CommandContext::CommandContext(ServerChoice choice, const std::vector<StepSource>& steps,
                               Recipe recipe)
    : choice_(std::move(choice)), main_steps_(steps.size()), recipe_(std::move(recipe)) {
  const ClientOptions& client = choice_.client;
  files_ = {client.token_file, client.tls_ca, client.tls_client_cert, client.tls_client_key};
  LoadSteps(steps, recipe_);
}

Recipe CommandContext::AddResult(const std::vector<StepSource>& steps, Recipe recipe) {
  LoadSteps(steps, recipe);
  recipe_.also.push_back(
      {recipe.steps, recipe.encoding, recipe.options.output_type, recipe.options.keep_type});
  return recipe;
}

void CommandContext::LoadSteps(const std::vector<StepSource>& sources, Recipe& recipe) {
  const auto count = [&](std::size_t more) {
    chain_bytes_ += more;
    if (chain_bytes_ <= kMostChainBytes) return;
    throw Error(Reason::kBadStep, "the steps and their taps are past a message's limit of 4 MiB",
                fields::kSteps);
  };
  for (const StepSource& source : sources) {
    try {
      count(source.text.size());
      auto [step, files, warnings] = LoadStep(
          source.text, source.recipe.parent_path(),
          [this](std::string_view all) { return Decode(all); }, recipe.options.volume);
      if (step.taps) count(step.taps->values.size() * sizeof(float));
      for (const std::string& warning : warnings) std::cerr << "sluice: " << warning << '\n';
      if (!source.location.empty()) located_.emplace_back(source.location, step);
      recipe.steps.push_back(std::move(step));
      files_.push_back(source.recipe);
      files_.insert(files_.end(), files.begin(), files.end());
    } catch (const Error& error) {
      ThrowAt(source.location, error);
    }
  }
  // A named server checks the steps itself, as it may know more filters.
  if (choice_.named() || recipe.steps.size() > kMostStepsBuiltHere) return;
  try {
    const Chain checked(recipe.steps, recipe.options);
  } catch (const Error&) {
    ThrowForWrongStep();
    throw;
  }
}

const ServerLink& CommandContext::Server() {
  return server_ ? *server_ : server_.emplace(choice_, recipe_.options);
}

Job CommandContext::Start(const JobOptions& options) {
  try {
    return Server().Start(recipe_, options);
  } catch (const Error& error) {
    // A chain that is too long is wrong as a whole.
    const bool too_long = server_ && main_steps_ > server_->Limit("max_chain_steps");
    if (error.reason() != Reason::kUnavailable && !too_long) ThrowForWrongStep();
    throw;
  }
}

FloatImage CommandContext::Decode(std::string_view file) {
  // A short file may hold a vast picture, so its header is asked first.
  const codecs::Outline outline = IsGzip(file)
                                      ? codecs::OutlineOf(GunzipStart(file, kMostHeaderBytes))
                                      : codecs::OutlineOf(file);
  CheckKernelSize(outline.width, outline.height);
  const bool volume = recipe_.options.volume;
  // A FITS cube's planes are among these.
  if (outline.channels > (volume ? kMaxKernelSide : kMostKernelChannels)) {
    throw Error(Reason::kBadStep,
                std::format("it has {} channels; a kernel must be grey", outline.channels));
  }
  const std::span bytes = std::as_bytes(std::span(file));
  try {
    return HelperRequests(Server()).Decode({bytes.begin(), bytes.end()}, volume);
  } catch (const Error& error) {
    if (error.reason() != Reason::kFormatCannotHold) throw;
    throw Error(Reason::kBadStep,
                volume ? "it holds several volumes, as where its pages are called channels; a "
                         "kernel must be one"
                       : "it is a stack; a kernel must be one picture, unless you give --volume");
  }
}

void CommandContext::ThrowForWrongStep() const {
  for (const auto& [location, step] : located_) {
    try {
      const Chain checked({step}, {.volume = recipe_.options.volume});
    } catch (const Error& error) {
      ThrowAt(location, error);
    }
  }
}

}  // namespace sluice::cli
