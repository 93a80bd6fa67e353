#pragma once

#include <stdexcept>
#include <string>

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

// The outcome of one image.
struct Status {
  Reason reason = Reason::kOk;
  std::string message;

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
  Error(Reason reason, const std::string& message) : std::runtime_error(message), reason_(reason) {}

  [[nodiscard]] Reason reason() const { return reason_; }
  [[nodiscard]] Status status() const { return {reason_, what()}; }

 private:
  Reason reason_;
};

// The exception that is being handled, of whatever type. Call it only inside a catch block.
Status CurrentExceptionStatus();

}  // namespace sluice
