#include "native/loader/loader.h"

#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "codecs/planning/digit_check.h"
#include "codecs/planning/habit_warnings.h"
#include "codecs/planning/image_kind.h"
#include "codecs/planning/profiles.h"
#include "codecs/planning/whole_chain.h"
#include "codecs/support/exact_nodata.h"
#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/plan/sized_plan.h"
#include "native/host.h"
#include "native/loader/worker.h"

namespace sluice::native {
namespace {

std::shared_ptr<const Chain> UprightChain(std::vector<Step> steps, Options options) {
  steps.insert(steps.begin(), {.text = "upright"});
  return codecs::MakeChain(std::move(steps), std::move(options));
}

std::unique_ptr<Worker> WorkerFor(const LoaderSettings& settings) {
  return settings.device ? MakeDeviceWorker(*settings.device) : MakeHostWorker();
}

void CheckPixels(const Shape& shape, double max_megapixels) {
  if (static_cast<double>(shape.pixels()) <= max_megapixels * 1e6) return;
  throw Error(
      Reason::kTooLarge,
      std::format("an image of {}x{} pixels is past the limit of {} million (max_megapixels)",
                  shape.width, shape.height, max_megapixels));
}

void PlanImage(Image& image, double max_megapixels) {
  image.info = codecs::Probe(image.file, codecs::ProbeOptionsFor(*image.chain, Format::kRaw));
  if (image.info.pages.size() > 1) {
    throw Error(
        Reason::kUnsupportedFile,
        std::format("it has {} pages, and a batch takes files of one", image.info.pages.size()));
  }
  const codecs::PageInfo& page = image.info.pages.front();
  CheckPixels(page.shape, max_megapixels);
  CheckSides(page.shape);
  image.pixels.shape = page.shape;
  image.plan = codecs::PlanForPage(page, *image.info.format, Format::kRaw, *image.chain);
  const SizedPlan sized(*image.plan, page.shape);
  image.output = CheckedOutputShape(sized);
  // A file one pixel wide becomes vast when its shorter side is enlarged.
  for (Value pass = 0; pass <= image.plan->result(); ++pass)
    CheckPixels(sized.ShapeOf(pass), max_megapixels);
}

Status Misfit(const Shape& own, const Shape& usual) {
  const auto describe = [](const Shape& shape) {
    return std::format(
        "{}x{} with {} of {}", shape.width, shape.height,
        shape.channels == 1 ? "1 channel" : std::format("{} channels", shape.channels),
        Name(shape.type));
  };
  const char* remedy = own.type != usual.type
                           ? "add the step normalize, or give the dtype uint8"
                           : "end the steps with a crop, or a resize with fit=cover";
  return {
      Reason::kBadRequest,
      std::format("its result is {}, but the batch's are {}; {}", describe(own), describe(usual),
                  own.channels != usual.channels ? "add the step rgb or grey" : remedy),
      fields::kSteps};
}

// The first image with the commonest shape of result. Null if all have failed.
const Image* MostUsual(std::span<Image* const> images) {
  struct Tally {
    const Image* first = nullptr;
    int count = 0;
  };
  std::map<std::tuple<int, int, int, SampleType>, Tally> tallies;
  Tally most;
  for (const Image* image : images) {
    const auto [width, height, channels, type] = image->output;
    Tally& tally = tallies.try_emplace({width, height, channels, type}, image).first->second;
    if (++tally.count > most.count) most = tally;
  }
  return most.first;
}

// Only unsigned results and `normalize` bring different ranges to one.
void WarnOfOtherRange(Image& image, SampleType usual) {
  const SampleType own = image.pixels.shape.type;
  if (own == usual || image.chain->demands().floats ||
      (IsUnsigned(image.output.type) && IsUnsigned(own)))
    return;
  image.warnings.push_back(std::format(
      "its samples are {} where others are {}, and keep their numbers; add the step normalize",
      Name(own), Name(usual)));
}

// Decodes it unless a GPU has, and settles its plan.
void FinishDecoding(Image& image) {
  if (image.pixels.data == nullptr) {
    image.host_pixels = std::make_unique_for_overwrite<std::byte[]>(image.pixels.shape.bytes());
    image.pixels.data = image.host_pixels.get();
    codecs::Page page{.pixels = image.pixels, .needed = image.plan->Cropped(image.pixels.shape)};
    image.warnings = codecs::Decode(image.file, image.info, {&page, 1});
    image.metadata = std::move(page.metadata);
    codecs::DigitCheck(image.pixels, codecs::ExactNodata(image.metadata, image.plan->kind.nodata))
        .Warn(*image.plan, image.warnings);
  }
  codecs::WarnOfHabits(*image.chain, *image.plan, image.pixels, image.warnings);
  for (const std::string& warning : image.plan->warnings) codecs::WarnOnce(image.warnings, warning);
  codecs::ApplyProfile(*image.chain, image.plan, image.metadata, image.warnings);
}

std::vector<Image*> GoodOnes(std::span<const File> files, std::span<Image> images) {
  std::vector<Image*> good;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].status.ok()) good.push_back(&images[i]);
  }
  return good;
}

// Appends the results of those that decode to `stack`, which has room for them.
void LoadGroup(Worker& worker, std::span<File> files, std::span<Image> images, ArrayView& stack) {
  worker.Decode(GoodOnes(files, images));
  ForEachGoodFile(files, [&](std::size_t i) { FinishDecoding(images[i]); });
  const std::vector<Image*> good = GoodOnes(files, images);
  if (!good.empty()) {
    ArrayView part = stack;
    part.data = ImageOf(stack, stack.count).data;
    part.count = static_cast<int>(good.size());
    std::vector<ArrayCopy> copies;
    const ArrayView written =
        PlaceOutput(part, std::bind_front(&Worker::Allocate, &worker), copies);
    std::vector<std::vector<Work>> batches;
    for (int i = 0; const Image* image : good) {
      const auto alike = std::ranges::find_if(batches, [&](const auto& batch) {
        return batch.front().plan->BatchesWith(*image->plan);
      });
      (alike != batches.end() ? *alike : batches.emplace_back())
          .push_back({image->plan.get(), image->pixels, ImageOf(written, i++)});
    }
    for (std::vector<Work>& batch : batches) worker.Filter(batch);
    for (const ArrayCopy& copy : copies) worker.Copy(copy);
    stack.count += part.count;
  }
  worker.EndGroup();
  for (Image& image : images) image.host_pixels.reset();
}

// For files whose results all have that shape, unless they have failed.
LoadedBatch LoadAlike(const LoaderSettings& settings, std::span<File> files,
                      std::span<Image> images, const Shape& shape) {
  const std::unique_ptr<Worker> worker = WorkerFor(settings);
  LoadedBatch batch{.memory =
                        worker->AllocateBatch(GoodOnes(files, images).size() * shape.bytes())};
  batch.images = {batch.memory.get(), shape, 0,
                  settings.device ? MemorySpace::kDevice : MemorySpace::kHost,
                  settings.planar ? Strides::Planar(shape) : Strides::Interleaved(shape)};
  for (std::size_t first = 0, count = 0; first < files.size(); first += count) {
    double filled = 0;
    for (count = 0; first + count < files.size() && filled < 1; ++count) {
      if (files[first + count].status.ok()) filled += worker->GroupShare(images[first + count]);
    }
    LoadGroup(*worker, files.subspan(first, count), images.subspan(first, count), batch.images);
  }
  return batch;
}

}  // namespace

Loader::Loader(std::vector<Step> steps, Options options, LoaderSettings settings)
    : chain_(UprightChain(std::move(steps), std::move(options))), settings_(settings) {
  CheckImplementation(chain_->options(),
                      settings_.device ? MemorySpace::kDevice : MemorySpace::kHost);
  WorkerFor(settings_)->EndGroup();
}

LoadedBatch Loader::Load(std::span<File> files,
                         const std::vector<std::vector<Step>>& own_steps) const {
  ReadFiles(files);
  std::vector<Image> images(files.size());
  // Steps that suit no image are the caller's fault, and are thrown.
  ParallelFor(files.size(), [&](std::size_t i) {
    if (!files[i].status.ok()) return;
    images[i].file = files[i].bytes;
    images[i].chain = own_steps.empty() ? chain_ : UprightChain(own_steps[i], chain_->options());
  });
  ForEachGoodFile(files, [&](std::size_t i) { PlanImage(images[i], settings_.max_megapixels); });

  LoadedBatch batch;
  do {
    const Image* usual = MostUsual(GoodOnes(files, images));
    const Shape shape = usual != nullptr ? usual->output : Shape{0, 0, 0};
    const SampleType usual_type = usual != nullptr ? usual->pixels.shape.type : shape.type;
    std::vector<File*> misfits;
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (files[i].status.ok() && images[i].output != shape)
        misfits.emplace_back(&files[i])->status = Misfit(images[i].output, shape);
    }
    batch = LoadAlike(settings_, files, images, shape);
    for (Image* image : GoodOnes(files, images)) WarnOfOtherRange(*image, usual_type);
    if (batch.images.count > 0) break;
    // Files that turned out to be damaged must not have cost the others their place.
    for (File* file : misfits) file->status = {};
  } while (!GoodOnes(files, images).empty());
  for (Image& image : images) batch.warnings.push_back(std::move(image.warnings));
  return batch;
}

}  // namespace sluice::native
