#include "client/cli/interrupts.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace sluice::cli {
namespace {

std::atomic<int> received_signal = 0;

}  // namespace

void DeferInterrupts() {
  // A signal has restored its default action, which DieIfInterrupted needs.
  if (Interrupted()) return;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = [](int number) { received_signal = number; };
    action.sa_flags = SA_RESTART | SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

bool Interrupted() { return received_signal != 0; }

void DieIfInterrupted() {
  if (Interrupted()) std::raise(received_signal);
}

}  // namespace sluice::cli
