#include "client/cli/session.h"

#include <span>
#include <utility>

#include "client/cli/side_job.h"
#include "common/base/advice.h"
#include "common/filters/chain.h"

namespace sluice::cli {
namespace {

[[noreturn]] void ThrowAt(const TypedStep& step, const Error& error) {
  throw Error(step.place.empty() ? error.status() : WithContext(step.place, error.status()));
}

}  // namespace

Session::Session(ServerChoice choice, std::vector<TypedStep> steps, Recipe recipe)
    : choice_(std::move(choice)), typed_(std::move(steps)), recipe_(std::move(recipe)) {
  for (const TypedStep& step : typed_) {
    try {
      recipe_.steps.push_back(
          LoadStep(step.text, step.folder, [this](std::string_view file) { return Decode(file); }));
    } catch (const Error& error) {
      ThrowAt(step, error);
    }
  }
  if (choice_.named()) return;  // It may know more filters.
  try {
    const Chain checked(recipe_.steps, recipe_.options);
  } catch (const Error&) {
    BlameLine();
    throw;
  }
}

const ServerLink& Session::Server() {
  return server_ ? *server_ : server_.emplace(choice_, recipe_.options);
}

Job Session::Start(const JobOptions& options) {
  try {
    return Server().Start(recipe_, options);
  } catch (const Error& error) {
    if (error.reason() != Reason::kUnavailable) BlameLine();
    throw;
  }
}

FloatImage Session::Decode(std::string_view file) {
  const std::span bytes = std::as_bytes(std::span(file));
  try {
    return SideJob(Server()).Decode({bytes.begin(), bytes.end()});
  } catch (const Error& error) {
    if (error.reason() != Reason::kFormatCannotHold) throw;
    throw Error(Reason::kBadStep, "it is a stack; a kernel must be one picture");
  }
}

void Session::BlameLine() const {
  for (std::size_t i = 0; i < typed_.size(); ++i) {
    try {
      if (!typed_[i].place.empty()) const Chain checked({recipe_.steps[i]}, {});
    } catch (const Error& error) {
      ThrowAt(typed_[i], error);
    }
  }
}

}  // namespace sluice::cli
