#include <algorithm>
#include <filesystem>
#include <format>
#include <fstream>
#include <iostream>
#include <span>

#include "bench/report.h"
#include "common/base/advice.h"
#include "common/base/fields.h"
#include "common/base/heap.h"
#include "common/base/text.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/cuda_backend.h"

namespace sluice::bench {
namespace {

void WriteFile(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  if (!file) throw Error(Reason::kBadOption, "cannot write " + Printable(path.string()));
}

void WriteJson(const Settings& settings, const std::string& json) {
  if (!settings.json_path.empty()) WriteFile(settings.json_path, std::as_bytes(std::span(json)));
}

// For bench/scripts/peers.py, which gives other libraries the same work and compares their results.
void Dump(const std::filesystem::path& folder, std::size_t row, const Workload& workload) {
  const Work& first = workload.batch().front();
  WriteFile(folder / "input.raw", {first.input.data, first.input.shape.bytes()});
  int step = 0;
  for (const Kernel* kernel : workload.kernels()) {
    const std::vector<float> taps = kernel->Dense();
    WriteFile(folder / std::format("taps-{}-{}.raw", row, step++), std::as_bytes(std::span(taps)));
  }
  WriteFile(folder / std::format("output-{}.raw", row),
            {first.output.data, first.output.shape.bytes()});
}

// The processors, and what they can do at best.
class Machine {
 public:
  explicit Machine(const std::vector<Trial>& trials) {
    if (std::ranges::all_of(trials, &Trial::NamesCpu)) return;
    try {
      gpu_ = MakeCudaBackend();
    } catch (const Error& error) {
      for (const Trial& trial : trials) {
        if (trial.NamesCpu() || trial.implementation == "auto") continue;
        throw Error(Reason::kBadOption, std::format("--impl {} is not auto or cpu, and there is {}",
                                                    Quoted(trial.implementation), error.what()));
      }
      std::cout << "Running on the CPU: " << error.what() << '\n';
      return;
    }
    rates_ = MeasureDevice();
    PrintRates(rates_);
  }

  [[nodiscard]] Backend& first() const { return gpu_ != nullptr ? *gpu_ : *cpu_; }
  [[nodiscard]] Backend& For(const Trial& trial) const {
    return trial.NamesCpu() ? *cpu_ : first();
  }

  // Fills in the time and the floor.
  void Time(const Workload& workload, const Images& images, int iterations, Result& result) {
    if (&For(result.trial) == cpu_.get()) {
      const bool scalar = result.trial.implementation == "scalar";
      result.timing =
          scalar ? TimeScalarLoop(workload, iterations) : TimeOnCpu(workload, *cpu_, iterations);
      if (scalar) result.device = "one CPU core";
      return;
    }
    const double bytes = images.bytes + workload.OutputBytes();
    if (const std::optional<int> lanes = result.trial.lanes) {
      const LinkRates link = MeasureLink();  // It varies from second to second on a shared host.
      result.timing = TimeThroughPipeline(workload, *lanes, iterations);
      result.copy_ms = 1e3 * bytes / 2 / link.both_ways_bytes_per_s;
    } else {
      result.timing = TimeOnDevice(workload, iterations);
      result.copy_ms = 1e3 * bytes / rates_.copy_bytes_per_s;
    }
    result.floor_ms = std::max(*result.copy_ms, 1e3 * 2 * result.multiply_adds / rates_.flop_per_s);
  }

 private:
  std::unique_ptr<Backend> cpu_ = MakeCpuBackend(std::make_shared<Cores>());
  std::unique_ptr<Backend> gpu_;
  DeviceRates rates_;
};

// The windows of the passes that filter, and as `k` the longer side of the first.
void NameKernels(const Plan& plan, Result& result) {
  for (const Pass& pass : plan.passes) {
    const Rect window = pass.Window().value_or(Rect{});
    const auto* resample = std::get_if<Resample>(&pass.operation);
    const bool filters =
        std::visit([](const auto& kind) { return requires { kind.sampling; }; }, pass.operation);
    if (!filters && (resample == nullptr || resample->axis == Axis::kY)) continue;
    if (result.kernels.empty()) result.trial.k = std::max(window.width, window.height);
    result.kernels.push_back(filters ? std::format("{}x{}", window.width, window.height)
                                     : "resize");
  }
}

int Run(const Settings& settings) {
  WriteJson(settings, "[]\n");  // A wrong path is better found now.
  Machine machine(settings.trials);
  const Images images(settings.images, machine.first());
  std::vector<Result> results;
  for (const Trial& trial : settings.trials) {
    const Workload workload(trial, images, machine.For(trial));
    if (!workload.HasReference() && machine.For(trial).name() == "cpu") {
      throw Error(Reason::kBadOption,
                  "sluice-bench has no reference for these steps, and the CPU cannot check itself; "
                  "time them with sluice load");
    }
    Result result{.trial = trial,
                  .device = machine.For(trial).device(),
                  .pixels = images.pixels,
                  .multiply_adds = workload.MultiplyAdds()};
    NameKernels(*workload.plan(0), result);
    machine.Time(workload, images, settings.iterations, result);
    result.error = workload.Check(settings.verify);
    Print(settings.images, result, settings.verify);
    if (!settings.dump_folder.empty()) Dump(settings.dump_folder, results.size(), workload);
    results.push_back(std::move(result));
    WriteJson(settings, ToJson(settings.images, results));
  }
  const auto right = [](const Result& result) { return result.error.ok(); };
  return !settings.verify || std::ranges::all_of(results, right) ? 0 : kExitFailed;
}

// The one setting that a failure here can suggest is the implementation.
class BenchFlags final : public Spelling {
  [[nodiscard]] std::string Setting(std::string_view field) const override {
    return field == fields::kImplementation ? "--impl" : std::string(field);
  }
};

int Main(int argc, char** argv) {
  Settings settings;
  if (const std::optional<int> status = ParseArguments(argc, argv, settings)) return *status;
  if (!settings.device_query) return Run(settings);
  MakeCudaBackend();  // Says why, where there is no usable GPU.
  WriteJson(settings, QueryDevice());
  return 0;
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  using sluice::Reason;
  sluice::KeepFreedBuffers();  // As the server does.
  try {
    return sluice::bench::Main(argc, argv);
  } catch (const std::exception&) {
    const sluice::Status status =
        WithAdvice(sluice::CurrentExceptionStatus(), sluice::bench::BenchFlags());
    std::cerr << "sluice-bench: " << status.message << '\n';
    const bool usage = status.reason == Reason::kBadOption || status.reason == Reason::kBadStep;
    return usage ? sluice::bench::kExitUsage : sluice::bench::kExitFailed;
  }
}
