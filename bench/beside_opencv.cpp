// sluice-cpu-bench: the CPU back end beside OpenCV, taking turns in one process on the same pixels.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>
#include <regex>

#include "bench/opencv_rivals.h"
#include "bench/workload.h"
#include "common/base/heap.h"
#include "common/base/names.h"
#include "kernels/cpu/cpu_backend.h"

namespace sluice::bench {
namespace {

struct Contest {
  int threads = AvailableCores();
  int rounds = 15;
  double seconds = 5;
  bool smooth = false;
  std::vector<std::string> images{"2048x2048x1:f32", "1920x1080x3:u8"};
  std::vector<std::string> filters{"dense"};
  std::vector<int> sizes{3, 5, 7, 9, 11, 13, 15, 21, 31, 45, 63};
  std::vector<double> sigmas{1, 1.5, 2, 3, 5, 10};
};

Shape ParseShape(const std::string& text) {
  std::smatch parts;
  const std::regex form(R"(([1-9]\d{0,7})x([1-9]\d{0,7})x([1-4]):(\w+))");
  if (!std::regex_match(text, parts, form)) {
    throw Error(Reason::kBadOption, "an --image is like 1920x1080x3:u8, with up to 4 channels");
  }
  return {std::stoi(parts[1]), std::stoi(parts[2]), std::stoi(parts[3]),
          Parse<SampleType>(parts[4].str())};
}

cv::Mat AsMat(ImageView image) {
  int depth = image.shape.type == SampleType::kU8 ? CV_8U : CV_32F;
  if (image.shape.type == SampleType::kU16) depth = CV_16U;
  if (image.shape.type == SampleType::kI16) depth = CV_16S;
  return {image.shape.height, image.shape.width, CV_MAKETYPE(depth, image.shape.channels),
          image.data};
}

// Turns noise into slopes with a little grain, as a photograph has. Some medians are quicker there.
void Smooth(cv::Mat noise) {
  cv::Mat slopes;
  cv::resize(noise, slopes, {noise.cols / 64 + 2, noise.rows / 64 + 2}, 0, 0, cv::INTER_NEAREST);
  cv::resize(slopes.clone(), slopes, noise.size());
  cv::addWeighted(slopes, 0.98, noise, 0.02, 0, noise);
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

// Returns how far the two libraries' results are apart. Throws unless that is rounding.
double CheckAgreement(const Rivals& rivals, const Workload& workload,
                      const std::vector<cv::Mat>& theirs) {
  double difference = 0;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    difference =
        std::max(difference, cv::norm(AsMat(workload.batch()[i].output), theirs[i], cv::NORM_INF));
  }
  const SampleType type = workload.batch().front().input.shape.type;
  const bool rounds = rivals.levels > 0;
  const auto refuse = [&](double distance, const char* from) {
    throw std::runtime_error(
        std::format("{} on {} is {} from {}", rivals.name, Name(type), distance, from));
  };
  if (difference > (rounds && type == SampleType::kF32 ? rivals.float_difference : rivals.levels)) {
    refuse(difference, "OpenCV");
  }
  if (rounds && workload.HasReference()) {
    const reference::Comparison error = workload.Check(/*every_image=*/false);
    if (!error.ok()) refuse(error.max_error, "the reference");
  }
  return difference;
}

cv::Mat FirstTaps(const Workload& workload) {
  if (workload.kernels().empty()) return {};
  const Kernel& kernel = *workload.kernels().front();
  return cv::Mat(kernel.Dense(), /*copyData=*/true).reshape(1, kernel.height());
}

// Each thread has an image, as filter2D does not share one among threads.
nlohmann::ordered_json Race(const Contest& contest, const Rivals& rivals, const Images& images,
                            Backend& backend, Cores& cores) {
  const Workload workload(rivals.trial, images, backend);
  const auto lane = backend.MakeLane();
  const cv::Mat taps = FirstTaps(workload);
  std::vector<cv::Mat> theirs(images.inputs.size());
  const auto ours = [&] {
    return Milliseconds([&] { lane->Run(workload.batch(), Backlog::kNone); });
  };
  const auto opencv = [&](bool ipp) {
    return Milliseconds([&] {
      const Cores::Turn turn = cores.Take();
      cores.ParallelFor(theirs.size(), [&](std::size_t i) {
        cv::ipp::setUseIPP(ipp);
        rivals.opencv(AsMat(images.inputs[i]), theirs[i], taps);
        cv::ipp::setUseIPP(true);
      });
    });
  };

  // IPP makes some filters several times quicker, and others slower. OpenCV gets its best.
  double spent = 0;
  const auto has_time = [&](double share) { return spent < share * 1e3 * contest.seconds; };
  std::array best{HUGE_VAL, HUGE_VAL};
  for (int i = 0; i < 2 || (i < 8 && has_time(0.3)); ++i) {
    const double time = opencv(i % 2 == 1);
    best[i % 2] = std::min(best[i % 2], time);
    spent += time;
  }
  const bool ipp = best[1] < best[0];

  std::vector<double> our_times;
  std::vector<double> their_times;
  spent += ours();  // To warm up.
  while (our_times.empty() || (std::ssize(our_times) < contest.rounds && has_time(1))) {
    spent += their_times.emplace_back(opencv(ipp));
    spent += our_times.emplace_back(ours());
  }
  const double their_time = MedianOf(their_times);
  const Shape& shape = images.inputs.front().shape;
  return {{"filter", rivals.name},
          {"type", Name(shape.type)},
          {"channels", shape.channels},
          {"ms", MedianOf(our_times)},
          {"opencv_ms", their_time},
          {"ratio", their_time / MedianOf(our_times)},
          {"difference", CheckAgreement(rivals, workload, theirs)},
          {"device", backend.device()},
          {"ipp", ipp},
          {"opencv", cv::getVersionString()}};
}

void Hold(const Contest& contest) {
  cv::setNumThreads(1);
  const auto cores = std::make_shared<Cores>(contest.threads);
  const auto backend = MakeCpuBackend(cores);
  for (const std::string& image : contest.images) {
    const Shape shape = ParseShape(image);
    const Images images({contest.threads, shape}, *backend);
    for (const ImageView& input : images.inputs) {
      if (contest.smooth) Smooth(AsMat(input));
    }
    const auto race = [&](const Rivals& rivals, const std::string& family, int k) {
      nlohmann::ordered_json row = Race(contest, rivals, images, *backend, *cores);
      row["family"] = family;
      if (k > 0) row["k"] = k;
      std::cout << row << '\n' << std::flush;
    };
    for (const std::string& name : contest.filters) {
      for (const int k : HasSize(name) ? contest.sizes : std::vector{0}) {
        if (const auto rivals = RivalsFor(name, k, shape)) race(*rivals, name, k);
      }
    }
    for (const double sigma : contest.sigmas) race(GaussianRivals(sigma, shape), "gaussian", 0);
  }
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Times the CPU back end beside OpenCV, checks that they agree, and prints a line of JSON for "
      "each filter.",
      "sluice-cpu-bench");
  app.option_defaults()->always_capture_default();
  Contest contest;
  app.add_option("--threads", contest.threads, "Threads, and images")->check(CLI::Range(1, 1024));
  app.add_option("--rounds", contest.rounds, "Timed turns")->check(CLI::Range(1, 1000));
  app.add_option("--seconds", contest.seconds, "A filter gets no more turns after this long")
      ->check(CLI::PositiveNumber);
  app.add_option("--image", contest.images, "Kinds of image")->delimiter(',');
  app.add_flag("--smooth", contest.smooth, "Slopes with a little grain, instead of noise");
  app.add_option("--filter", contest.filters, "Filters, each at every --k")
      ->delimiter(',')
      ->check(CLI::IsMember(RivalNames()));
  app.add_option("--k", contest.sizes, "Sides of the window")
      ->delimiter(',')
      ->check(CLI::Range(1, 255));
  app.add_option("--sigma", contest.sigmas, "Gaussians of OpenCV's own sizes")
      ->delimiter(',')
      ->check(CLI::Range(0.5, 50.0));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (app.count("--filter") > 0 && app.count("--sigma") == 0) contest.sigmas.clear();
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
