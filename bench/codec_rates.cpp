// sluice-codec-bench: a GPU's codecs alone, on batches of one file, beside one core of the CPU.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <format>
#include <fstream>
#include <iostream>
#include <iterator>

#include "codecs/device_codec.h"
#include "kernels/cuda/cuda_backend.h"

namespace sluice::codecs {
namespace {

// The quickest of some runs.
double Milliseconds(int runs, const std::function<void()>& work) {
  std::chrono::duration<double, std::milli> least = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const Clock::time_point start = Clock::now();
    work();
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  return least.count();
}

template <class T>
const T& Taken(const std::optional<T>& answer) {
  if (!answer) throw std::runtime_error("the GPU leaves this file to the CPU");
  return *answer;
}

class CodecTimer {
 public:
  CodecTimer(const std::string& path, int runs) : runs_(runs) {
    std::ifstream stream(path, std::ios::binary);
    text_.assign(std::istreambuf_iterator<char>(stream), {});
    info_ = Probe(file());
    shape_ = info_.pages.front().shape;
    options_.format = info_.format->default_output;
  }

  void OnCpu() const {
    std::vector<std::byte> pixels(shape_.bytes());
    Page page{{pixels.data(), shape_}};
    const double decoding = Milliseconds(runs_, [&] { Decode(file(), info_, {&page, 1}); });
    const std::vector result{ResultOf(page.pixels)};
    std::size_t bytes = 0;
    const double encoding =
        Milliseconds(runs_, [&] { bytes = Encode(result, options_).bytes.size(); });
    Print("one core", 1, decoding, encoding, bytes);
  }

  void OnGpu(int count) const {
    const std::vector<const DeviceCodec*> all = DeviceCodecs();
    const auto found =
        std::ranges::find(all, info_.format, [](auto* one) { return &one->format(); });
    const DeviceCodec& codec = *Taken(found != all.end() ? std::optional(*found) : std::nullopt);
    const std::size_t pixel_bytes = RoundUp(shape_.bytes(), 256);
    const std::size_t scratch_bytes = std::max(Taken(codec.DecodingBytes(info_, text_.size())),
                                               Taken(codec.EncodingBytes({&shape_, 1}, options_)));
    const auto memory = MakeCudaMemory(0)->Allocate(count * (pixel_bytes + scratch_bytes));
    std::vector rooms(count, std::vector<std::byte>(2 * pixel_bytes));
    std::vector<DeviceDecoding> files;
    std::vector<DeviceEncoding> results;
    for (std::byte* next = memory.get(); std::vector<std::byte>& room : rooms) {
      const ImageView pixels{std::exchange(next, next + pixel_bytes), shape_};
      const std::span scratch(std::exchange(next, next + scratch_bytes), scratch_bytes);
      files.push_back({file(), &info_, {pixels}, scratch});
      results.push_back({{{pixels}}, options_, scratch, room});
    }
    const std::unique_ptr<Queue> queue = MakeCudaQueue(0);
    const double decoding = Milliseconds(runs_, [&] {
      Taken(codec.Decode(*queue, files).back());
      queue->Reset();
    });
    std::size_t bytes = 0;
    const double encoding = Milliseconds(runs_, [&] {
      bytes = Taken(codec.Encode(*queue, results).back()).file().size();
      queue->Reset();
    });
    Print("GPU", count, decoding, encoding, bytes);
  }

 private:
  [[nodiscard]] std::span<const std::byte> file() const { return std::as_bytes(std::span(text_)); }

  [[nodiscard]] ResultPage ResultOf(ImageView pixels) const {
    return {pixels, {}, {shape_, shape_, info_.pages.front().layout}};
  }

  static void Print(std::string_view where, int count, double decoding, double encoding,
                    std::size_t bytes) {
    std::cout << std::format(
        "  {:>8}, {:>3} at once: decode {:7.2f} ms, encode {:7.2f} ms, {} KiB\n", where, count,
        decoding, encoding, bytes >> 10);
  }

  int runs_;
  std::string text_;
  FileInfo info_;
  Shape shape_;
  EncodeOptions options_;
};

}  // namespace
}  // namespace sluice::codecs

int main(int argc, char** argv) try {
  std::vector<std::string> paths;
  std::vector<int> batches{1, 64};
  int runs = 3;
  CLI::App app("Times the decoding of files of one page, and their encoding, with the copies");
  app.add_option("files", paths)->required()->check(CLI::ExistingFile);
  app.add_option("--batch", batches, "Files at once on the GPU; 0 leaves it out")
      ->delimiter(',')
      ->check(CLI::Range(0, 256));
  app.add_option("--runs", runs, "The quickest of this many counts")->check(CLI::Range(1, 100));
  CLI11_PARSE(app, argc, argv);
  for (const std::string& path : paths) {
    std::cout << path << '\n';
    const sluice::codecs::CodecTimer timer(path, runs);
    timer.OnCpu();
    for (const int count : batches) {
      if (count > 0) timer.OnGpu(count);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "sluice-codec-bench: " << error.what() << '\n';
  return 1;
}
