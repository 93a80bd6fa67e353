#include "server/pipeline/task.h"

#include "codecs/planning/results.h"

namespace sluice::server {

ImageTask::~ImageTask() {
  if (const auto waiting = recipient.lock()) waiting->OnLost();
}

std::size_t ImageTask::pixel_bytes() const {
  std::size_t bytes = 0;
  for (const Plane& plane : planes) bytes += plane.input.shape.bytes() + plane.output.shape.bytes();
  return bytes;
}

void ImageTask::EndStage(Stage stage, Clock::time_point end, std::optional<int> device) {
  result.report.spans.push_back(
      {.stage = stage, .start = stage_start, .duration = end - stage_start, .device = device});
  stage_start = end;
}

void ImageTask::EndDecoding() {
  request.file = {};
  route.decoder_load.reset();
  for (const ImageTask* later = next.get(); later != nullptr; later = later->next.get()) {
    if (later->inherits_input || later->failed()) continue;
    next->reservation.file = std::move(reservation.file);
    break;
  }
  reservation.file = {};
  progress = Progress::kDecoded;
}

Station NextStation(const ImageTask& task) {
  if (task.failed() || task.progress == Progress::kEncoded) return Station::kDeliver;
  if (task.progress == Progress::kReceived) {
    return task.route.decoder.codec != nullptr ? Station::kDeviceDecode : Station::kDecode;
  }
  if (task.progress == Progress::kDecoded) return Station::kFilter;
  if (task.request.encoding.format == Format::kRaw) return Station::kDeliver;
  return task.route.encoder.codec != nullptr ? Station::kDeviceEncode : Station::kEncode;
}

std::vector<codecs::ResultPage> ResultPages(const ImageTask& task) {
  std::vector<codecs::ResultPage> pages;
  pages.reserve(task.planes.size());
  for (const Plane& plane : task.planes) {
    pages.push_back(codecs::ResultPageOf(task.request.chain->options(), *plane.plan,
                                         plane.input.shape, plane.metadata, plane.output));
  }
  if (!task.request.volumes.empty())
    return codecs::SlicesOf(task.request.volumes, pages, task.slices);
  return pages;
}

}  // namespace sluice::server
