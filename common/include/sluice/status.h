#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace sluice {

// Why something failed. The numbers are those of sluice.v1.Reason, which explains each.
enum class Reason {
  kOk = 0,
  kBadStep = 1,
  kBadOption = 2,
  kBadRequest = 3,
  kNotAnImage = 4,
  kCorruptFile = 5,
  kUnsupportedFile = 6,
  kFormatCannotHold = 7,
  kTooLarge = 8,
  kOutOfMemory = 9,
  kDeviceFault = 10,
  kUnavailable = 11,
  kInternal = 12,
};

// A change of one setting that would avoid a failure.
struct Suggestion {
  std::string field;
  std::vector<std::string> values;  // Any one of them will do. Empty: none in particular.

  bool operator==(const Suggestion&) const = default;
};

// The outcome of one image.
struct Status {
  Reason reason = Reason::kOk;
  std::string message;
  // The setting at fault, such as `encoding.format`. Empty where none is.
  std::string field;
  std::vector<Suggestion> suggestions;  // Alternatives.

  [[nodiscard]] bool ok() const { return reason == Reason::kOk; }

  // Whether the fault lies with the server, so that the same image may succeed later.
  [[nodiscard]] bool retryable() const {
    return reason == Reason::kOutOfMemory || reason == Reason::kDeviceFault ||
           reason == Reason::kUnavailable;
  }
};

// What every Sluice function throws. The message names the cause and is fit to show a user.
class Error : public std::runtime_error {
 public:
  explicit Error(Status status)
      : std::runtime_error(status.message), status_(std::make_shared<Status>(std::move(status))) {}
  Error(Reason reason, const std::string& message, std::string field = {},
        std::vector<Suggestion> suggestions = {})
      : Error(Status{reason, message, std::move(field), std::move(suggestions)}) {}

  [[nodiscard]] Reason reason() const { return status_->reason; }
  [[nodiscard]] Status status() const { return *status_; }

 private:
  std::shared_ptr<const Status> status_;  // Shared, so that copying an exception cannot throw.
};

// The exception that is being handled, of whatever type. Call it only inside a catch block.
Status CurrentExceptionStatus();

}  // namespace sluice
