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

[[noreturn]] void ThrowAt(const StepSource& step, const Error& error) {
  throw Error(step.location.empty() ? error.status() : WithContext(step.location, error.status()));
}

}  // namespace

CommandContext::CommandContext(ServerChoice choice, std::vector<StepSource> steps, Recipe recipe)
    : choice_(std::move(choice)), sources_(std::move(steps)), recipe_(std::move(recipe)) {
  const ClientOptions& client = choice_.client;
  files_ = {client.token_file, client.tls_ca, client.tls_client_cert, client.tls_client_key};
  LoadSteps();
  // A named server checks the steps itself, as it may know more filters.
  if (choice_.named() || recipe_.steps.size() > kMostStepsBuiltHere) return;
  try {
    const Chain checked(recipe_.steps, recipe_.options);
  } catch (const Error&) {
    ThrowForWrongRecipeLine();
    throw;
  }
}

void CommandContext::LoadSteps() {
  std::size_t bytes = 0;
  const auto count = [&](std::size_t more) {
    bytes += more;
    if (bytes <= kMostChainBytes) return;
    throw Error(Reason::kBadStep, "the steps and their taps are past a message's limit of 4 MiB",
                fields::kSteps);
  };
  for (const StepSource& source : sources_) {
    try {
      count(source.text.size());
      auto [step, file, warnings] = LoadStep(source.text, source.recipe.parent_path(),
                                             [this](std::string_view all) { return Decode(all); });
      if (step.taps) count(step.taps->values.size() * sizeof(float));
      for (const std::string& warning : warnings) std::cerr << "sluice: " << warning << '\n';
      recipe_.steps.push_back(std::move(step));
      files_.insert(files_.end(), {source.recipe, std::move(file)});
    } catch (const Error& error) {
      ThrowAt(source, error);
    }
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
    const bool too_long = server_ && sources_.size() > server_->Limit("max_chain_steps");
    if (error.reason() != Reason::kUnavailable && !too_long) ThrowForWrongRecipeLine();
    throw;
  }
}

FloatImage CommandContext::Decode(std::string_view file) {
  // A short file may hold a vast picture, so its header is asked first.
  const codecs::Outline outline = IsGzip(file)
                                      ? codecs::OutlineOf(GunzipStart(file, kMostHeaderBytes))
                                      : codecs::OutlineOf(file);
  CheckKernelSize(outline.width, outline.height);
  if (outline.channels > kMostKernelChannels) {
    throw Error(Reason::kBadStep,
                std::format("it has {} channels; a kernel must be grey", outline.channels));
  }
  const std::span bytes = std::as_bytes(std::span(file));
  try {
    return HelperRequests(Server()).Decode({bytes.begin(), bytes.end()});
  } catch (const Error& error) {
    if (error.reason() != Reason::kFormatCannotHold) throw;
    throw Error(Reason::kBadStep, "it is a stack; a kernel must be one picture");
  }
}

void CommandContext::ThrowForWrongRecipeLine() const {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    try {
      if (!sources_[i].location.empty()) const Chain checked({recipe_.steps[i]}, {});
    } catch (const Error& error) {
      ThrowAt(sources_[i], error);
    }
  }
}

}  // namespace sluice::cli
