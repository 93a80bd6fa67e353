#include "client/cli/private_server.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <format>
#include <thread>

#include "client/cli/fs.h"
#include "client/cli/interrupts.h"
#include "common/base/text.h"
#include "proto/transport.h"
#include "sluice/report.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{1};
constexpr std::chrono::seconds kStartTimeout{60};
// A GPU's driver takes half a second to clear up after a server, which needs no waiting for.
constexpr std::chrono::milliseconds kEndTimeout{50};
constexpr int kCannotExecute = 127;

// Variables that a private server must not inherit. They are meant for a service, and would lock
// this program out of its own server, or take its port or its log.
constexpr std::array kServiceVariables{
    "SLUICE_TLS_CERT",       "SLUICE_TLS_KEY",     "SLUICE_TLS_CLIENT_CA", "SLUICE_TOKEN_FILE",
    "SLUICE_METRICS_LISTEN", "SLUICE_MAX_STREAMS", "SLUICE_REQUEST_LOG"};

[[noreturn]] void FailToStart(std::string_view cause) {
  throw Error(Reason::kUnavailable, std::format("cannot start sluice-server: {}", cause));
}

fs::path FindProgram() {
  std::error_code ignored;
  std::vector<fs::path> folders{fs::read_symlink("/proc/self/exe", ignored).parent_path()};
  if (const char* path = std::getenv("PATH")) {
    for (const std::string_view folder : Split(path, ':')) folders.emplace_back(folder);
  }
  for (const fs::path& folder : folders) {
    fs::path program = folder / "sluice-server";
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return program;
  }
  FailToStart("it is neither beside sluice nor on PATH; install it, or give --server");
}

// Makes a folder for the socket, and returns the socket's path. It is in TMPDIR, unless that is too
// long for a socket or has characters that gRPC's address syntax reserves.
fs::path MakeSocketPath() {
  std::error_code error;
  fs::path base = fs::temp_directory_path(error);
  if (error || base.is_relative() || base.native().size() > sizeof(sockaddr_un::sun_path) - 32 ||
      base.native().find_first_of("%?#,") != std::string::npos) {
    base = "/tmp";
  }
  std::string folder = base / "sluice-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    FailToStart(std::format("cannot make a folder in {}: {}", base.string(), std::strerror(errno)));
  }
  return fs::path(folder) / "socket";
}

void RelayToStandardError(int log) {
  std::array<char, 4096> text{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(log, text.data(), text.size()))) > 0;) {
    std::fwrite(text.data(), 1, count, stderr);
  }
}

// The server writes to `log`. If it held this program's own outputs, a reader of those would have
// to wait for its end too.
pid_t Spawn(std::vector<std::string> arguments, int log) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) FailToStart(std::strerror(errno));
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();  // Ctrl-C is for the client, which ends the server when it no longer needs it.
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(log, output);
  if (getppid() == parent) execv(argv.front(), argv.data());
  _exit(kCannotExecute);
}

}  // namespace

PrivateServer::PrivateServer(const std::vector<std::string>& flags) {
  const fs::path program = FindProgram();
  DeferInterrupts();
  // If SIGCHLD were inherited as ignored, waitpid would give no exit status.
  std::signal(SIGCHLD, SIG_DFL);
  for (const char* name : kServiceVariables) unsetenv(name);
  socket_ = MakeSocketPath();
  try {
    std::vector<std::string> arguments{program, "--listen", address(), "--log-level", "warn"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      FailToStart(std::strerror(errno));
    }
    log_ = Descriptor(ends[0]);
    process_ = Spawn(std::move(arguments), Descriptor(ends[1]).get());
    relay_ = std::jthread(RelayToStandardError, log_.get());
    AwaitListening();
  } catch (...) {
    Stop();
    throw;
  }
}

PrivateServer::~PrivateServer() { Stop(); }

void PrivateServer::AwaitListening() {
  const Clock::time_point deadline = Clock::now() + kStartTimeout;
  // This polls the socket itself, as gRPC would back off for far longer than the server takes to
  // start.
  while (!wire::ConnectToUnixSocket(socket_.native()).valid()) {
    if (int status = 0; waitpid(process_, &status, WNOHANG) == process_) {
      process_ = -1;
      FailToStart(WIFEXITED(status) ? std::format("it exited with status {}", WEXITSTATUS(status))
                                    : strsignal(WTERMSIG(status)));
    }
    if (Interrupted()) FailToStart("interrupted");
    if (Clock::now() > deadline)
      FailToStart(std::format("no answer in {} s", kStartTimeout.count()));
    std::this_thread::sleep_for(kPollPeriod);
  }
}

void PrivateServer::Stop() {
  if (process_ > 0) {
    // The server has no state to save, and Linux frees its memory sooner than a clean exit would.
    kill(process_, SIGKILL);
    const Clock::time_point deadline = Clock::now() + kEndTimeout;
    while (waitpid(process_, nullptr, WNOHANG) == 0 && Clock::now() < deadline) {
      std::this_thread::sleep_for(kPollPeriod);
    }
  }
  shutdown(log_.get(), SHUT_RD);
  relay_ = {};
  std::error_code ignored;
  fs::remove_all(socket_.parent_path(), ignored);
}

}  // namespace sluice::cli
