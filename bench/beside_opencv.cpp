// sluice-cpu-bench: the CPU back end beside OpenCV, taking turns in one process on the same pixels.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>

#include "bench/workload.h"
#include "common/base/heap.h"
#include "common/base/names.h"
#include "kernels/cpu/cpu_backend.h"

namespace sluice::bench {
namespace {

struct Contest {
  int threads = AvailableCores();
  int rounds = 15;
  std::vector<int> sizes{3, 5, 7, 9, 11, 13, 15, 21, 31, 45, 63};
  std::vector<double> sigmas{1, 1.5, 2, 3, 5, 10};
};

// One filter, in both libraries.
struct Rivals {
  std::string name;
  Trial trial;
  double sigma = 0;  // Zero: a dense kernel.
};

cv::Mat AsMat(ImageView image) {
  const int depth = image.shape.type == SampleType::kU8 ? CV_8U : CV_32F;
  return {image.shape.height, image.shape.width, CV_MAKETYPE(depth, image.shape.channels),
          image.data};
}

double Milliseconds(const std::function<void()>& run) {
  const Clock::time_point start = Clock::now();
  run();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double MedianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// OpenCV's Gaussian on bytes is fixed-point, and up to two levels from the true one.
double AllowedDifference(const Rivals& rivals, SampleType type, double tolerance) {
  if (type == SampleType::kF32) return 2 * tolerance;
  return rivals.sigma > 0 ? 2 : 1;
}

// Each thread has an image, as filter2D does not share one among threads.
nlohmann::ordered_json Race(const Rivals& rivals, const Images& images, Backend& backend,
                            Cores& cores, int rounds) {
  const Workload workload(rivals.trial, images, backend);
  const auto lane = backend.MakeLane();
  std::vector<float> taps = workload.kernels().front()->Dense();
  const cv::Mat kernel(rivals.trial.k, rivals.trial.k, CV_32F, taps.data());
  std::vector<cv::Mat> theirs(images.inputs.size());
  const auto opencv = [&](bool ipp) {
    const Cores::Turn turn = cores.Take();
    cores.ParallelFor(theirs.size(), [&](std::size_t i) {
      cv::ipp::setUseIPP(ipp);
      const cv::Mat input = AsMat(images.inputs[i]);
      rivals.sigma > 0 ? cv::GaussianBlur(input, theirs[i], {}, rivals.sigma)
                       : cv::filter2D(input, theirs[i], -1, kernel);
      cv::ipp::setUseIPP(true);
    });
  };
  // In a virtual machine IPP can make a large kernel several times slower. OpenCV gets its best.
  const auto least_time = [&](bool ipp) {
    const auto once = [&] { return Milliseconds([&] { opencv(ipp); }); };
    return std::min({once(), once(), once()});
  };
  const bool ipp = least_time(true) < least_time(false);

  std::vector<double> our_times;
  std::vector<double> their_times;
  for (int round = -1; round < rounds; ++round) {  // The first only warms up.
    const double our_time = Milliseconds([&] { lane->Run(workload.batch(), Backlog::kNone); });
    const double their_time = Milliseconds([&] { opencv(ipp); });
    if (round < 0) continue;
    our_times.push_back(our_time);
    their_times.push_back(their_time);
  }

  const Shape& shape = images.inputs.front().shape;
  const reference::Comparison error = workload.Check(/*every_image=*/false);
  double difference = 0;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    difference = std::max(difference, cv::norm(AsMat(images.outputs[i]), theirs[i], cv::NORM_INF));
  }
  if (!error.ok() || difference > AllowedDifference(rivals, shape.type, error.tolerance)) {
    throw std::runtime_error(std::format("{} on {} is {} from OpenCV, and {} from the reference",
                                         rivals.name, Name(shape.type), difference,
                                         error.max_error));
  }
  return {{"filter", rivals.name},
          {"type", Name(shape.type)},
          {"ms", MedianOf(our_times)},
          {"opencv_ms", MedianOf(their_times)},
          {"ratio", MedianOf(their_times) / MedianOf(our_times)},
          {"difference", difference},
          {"device", backend.device()},
          {"ipp", ipp},
          {"opencv", cv::getVersionString()}};
}

void Hold(const Contest& contest) {
  std::vector<Rivals> all;
  const Trial common{.implementation = "cpu", .border = Border::kMirror};
  for (const int k : contest.sizes) {
    all.emplace_back(std::format("dense {0}x{0}", k), common).trial.k = k;
  }
  for (const double sigma : contest.sigmas) {
    all.emplace_back(std::format("Gaussian, sigma {}", sigma), common, sigma).trial.filters = {
        std::format("gaussian:sigma={}", sigma)};
  }

  cv::setNumThreads(1);
  const auto cores = std::make_shared<Cores>(contest.threads);
  const auto backend = MakeCpuBackend(cores);
  for (const Shape shape :
       {Shape{2048, 2048, 1, SampleType::kF32}, Shape{1920, 1080, 3, SampleType::kU8}}) {
    const Images images({contest.threads, shape}, *backend);
    for (const Rivals& rivals : all) {
      std::cout << Race(rivals, images, *backend, *cores, contest.rounds) << '\n' << std::flush;
    }
  }
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Times the CPU back end beside OpenCV on 2048x2048 f32 and 1080p u8 RGB, checks that they "
      "agree, and prints a line of JSON for each filter.",
      "sluice-cpu-bench");
  app.option_defaults()->always_capture_default();
  Contest contest;
  app.add_option("--threads", contest.threads, "Threads, and images")->check(CLI::Range(1, 1024));
  app.add_option("--rounds", contest.rounds, "Timed turns")->check(CLI::Range(1, 1000));
  app.add_option("--k", contest.sizes, "Dense kernels")->delimiter(',')->check(CLI::Range(1, 255));
  app.add_option("--sigma", contest.sigmas, "Gaussians")
      ->delimiter(',')
      ->check(CLI::Range(0.5, 50.0));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  KeepFreedBuffers();  // As the server does.
  Hold(contest);
  return 0;
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  try {
    return sluice::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "sluice-cpu-bench: " << error.what() << '\n';
    return sluice::bench::kExitFailed;
  }
}
