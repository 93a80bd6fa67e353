#include "client/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <utility>

#include "common/base/text.h"

namespace sluice::cli {
namespace {

namespace option = indicators::option;

constexpr std::uint64_t kBarSteps = 1000;

}  // namespace

Console::Console(bool quiet) {
  if (quiet || isatty(STDERR_FILENO) == 0) return;
  // indicators loads the environment's locale at every draw, and throws if it is not installed.
  setenv("LC_ALL", "C", 1);
  bar_ = std::make_unique<indicators::ProgressBar>(
      option::BarWidth{30}, option::MaxProgress{kBarSteps}, option::ShowPercentage{true},
      option::ShowElapsedTime{true}, option::ShowRemainingTime{true}, option::Stream{std::cerr});
}

Console::~Console() { EraseBar(); }

void Console::Say(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  EraseBar();
  std::cerr << std::format("sluice: {}\n", Printable(message));
}

void Console::ShowProgress(std::uint64_t done, std::uint64_t total) {
  if (!bar_ || total == 0) return;
  const std::scoped_lock lock(mutex_);
  bar_->set_option(option::PostfixText{std::format("{}/{}", done, total)});
  // A full bar would end its line, and the total may still grow.
  bar_->set_progress(std::min(done * kBarSteps / total, kBarSteps - 1));
  bar_drawn_ = true;
}

void Console::HideProgress() {
  const std::scoped_lock lock(mutex_);
  EraseBar();
}

void Console::EraseBar() {
  if (std::exchange(bar_drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace sluice::cli
