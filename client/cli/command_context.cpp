#include "client/cli/command_context.h"

#include <span>
#include <utility>

#include "client/cli/helper_requests.h"
#include "common/base/advice.h"
#include "common/filters/chain.h"

namespace sluice::cli {
namespace {

[[noreturn]] void ThrowAt(const StepSource& step, const Error& error) {
  throw Error(step.location.empty() ? error.status() : WithContext(step.location, error.status()));
}

}  // namespace

CommandContext::CommandContext(ServerChoice choice, std::vector<StepSource> steps, Recipe recipe)
    : choice_(std::move(choice)), sources_(std::move(steps)), recipe_(std::move(recipe)) {
  for (const StepSource& step : sources_) {
    try {
      recipe_.steps.push_back(
          LoadStep(step.text, step.folder, [this](std::string_view file) { return Decode(file); }));
    } catch (const Error& error) {
      ThrowAt(step, error);
    }
  }
  // A named server checks the steps itself, as it may know more filters.
  if (choice_.named()) return;
  try {
    const Chain checked(recipe_.steps, recipe_.options);
  } catch (const Error&) {
    ThrowForWrongRecipeLine();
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
    if (error.reason() != Reason::kUnavailable) ThrowForWrongRecipeLine();
    throw;
  }
}

FloatImage CommandContext::Decode(std::string_view file) {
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
