#pragma once

#include <chrono>

// Ctrl-C, SIGTERM and SIGHUP, put off until the program has cleaned up.
namespace sluice::cli {

// How often a thread that waits should ask Interrupted().
constexpr std::chrono::milliseconds kInterruptPeriod{50};

// Makes those signals only set Interrupted(), though a second one still ends the program at once. A
// closed pipe or a limit on file size becomes a failed write instead of a signal.
void DeferInterrupts();

bool Interrupted();

// Ends the program by the signal that came, so that a shell's loop stops too.
void DieIfInterrupted();

}  // namespace sluice::cli
