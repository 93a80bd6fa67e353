#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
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
  std::string field;  // Named as Status::field is.
  // Any one of them will do; none means no value in particular. An enum's are its short names, such
  // as `u8` and `png`.
  std::vector<std::string> values;

  bool operator==(const Suggestion&) const = default;
};

// The outcome of one image or call. Members after `message` have initialisers, so that
// `Status{reason, message}` draws no warning about missing ones.
struct Status {
  Reason reason = Reason::kOk;
  // For people. From the client library, it ends with the suggestions in words.
  std::string message;
  // The setting at fault, or empty where none is: a path in sluice.v1.Recipe, such as
  // `encoding.format`, or a member of ClientOptions or JobOptions, such as `token_file`.
  std::string field{};
  std::vector<Suggestion> suggestions{};  // Alternatives: any one of them will do.
  // Where `message` ends with the suggestions, the part before them, for a program that has its own
  // names for the settings. Otherwise it is empty.
  std::string cause{};

  [[nodiscard]] bool ok() const { return reason == Reason::kOk; }

  // Whether the fault lies with the server, so that the same image may succeed later.
  [[nodiscard]] bool retryable() const {
    return reason == Reason::kOutOfMemory || reason == Reason::kDeviceFault ||
           reason == Reason::kUnavailable;
  }

  // With std::tuple_size below, these keep `auto [reason, message] = status` valid.
  template <std::size_t Index>
  [[nodiscard]] auto& get() & {
    return std::get<Index>(std::tie(reason, message));
  }
  template <std::size_t Index>
  [[nodiscard]] const auto& get() const& {
    return std::get<Index>(std::tie(reason, message));
  }
  template <std::size_t Index>
  [[nodiscard]] auto&& get() && {
    return std::move(get<Index>());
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
  // Declaring these makes a move copy, so that an Error always has its status.
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;

  [[nodiscard]] Reason reason() const { return status_->reason; }
  [[nodiscard]] Status status() const { return *status_; }

 private:
  std::shared_ptr<const Status> status_;  // Shared, so that copying an exception cannot throw.
};

// The exception that is being handled, of whatever type. Call it only inside a catch block.
Status CurrentExceptionStatus();

}  // namespace sluice

template <>
struct std::tuple_size<sluice::Status> : std::integral_constant<std::size_t, 2> {};

template <std::size_t Index>
struct std::tuple_element<Index, sluice::Status>
    : std::tuple_element<Index, std::tuple<sluice::Reason, std::string>> {};
