#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

namespace indicators {
class ProgressBar;
}

namespace sluice::cli {

// Messages on stderr, and below them a progress bar where that is a terminal. Thread-safe, but make
// it before any other thread starts.
class Console {
 public:
  explicit Console(bool quiet);
  ~Console();

  [[nodiscard]] bool shows_progress() const { return bar_ != nullptr; }

  // Prints `message` as one line of plain text, whatever bytes it has.
  void Say(std::string_view message);

  void ShowProgress(std::uint64_t done, std::uint64_t total);
  void HideProgress();

 private:
  void EraseBar();

  std::mutex mutex_;
  std::unique_ptr<indicators::ProgressBar> bar_;
  bool bar_drawn_ = false;
};

}  // namespace sluice::cli
