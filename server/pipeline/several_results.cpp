#include "server/pipeline/several_results.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace sluice::server {
namespace {

// A no-data value of NaN would equal nothing.
codecs::PageInfo Comparable(codecs::PageInfo page) {
  for (std::optional<float>* value : {&page.nodata, &page.stored_nodata}) {
    if (*value && std::isnan(**value)) *value = std::numeric_limits<float>::infinity();
  }
  return page;
}

bool ReadAlike(const ImageTask& one, const ImageTask& other) {
  if (one.failed() || other.failed()) return false;
  const auto& first = one.request.file_info;
  const auto& second = other.request.file_info;
  return !first || !second ||
         std::ranges::equal(first->pages, second->pages, {}, Comparable, Comparable);
}

// A failed task keeps nothing but its report while it waits to be sent.
void KeepOnlyReport(ImageTask& task) {
  task.request = {.stream = task.request.stream, .index = task.request.index};
  task.planes.clear();
  task.route = {};
  task.inherits_input = false;
}

}  // namespace

void ArrangeResults(TaskPtr& first) {
  ImageTask& was_first = *first;
  for (TaskPtr rest = std::exchange(first, nullptr); rest != nullptr;) {
    TaskPtr task = std::move(rest);
    rest = std::move(task->next);
    task->inherits_input = false;
    TaskPtr* place = &first;
    for (; *place != nullptr; place = &(*place)->next) {
      const bool alike = ReadAlike(**place, *task);
      if (!task->failed() && ((*place)->failed() || (task->inherits_input && !alike))) break;
      task->inherits_input = alike;
    }
    task->next = std::move(*place);
    *place = std::move(task);
  }
  if (first.get() != &was_first) {
    std::swap(first->reservation, was_first.reservation);
    std::swap(first->result.report.spans, was_first.result.report.spans);
    std::swap(first->stage_start, was_first.stage_start);
  }
  for (ImageTask* task = first.get(); task != nullptr; task = task->next.get()) {
    if (task->failed()) KeepOnlyReport(*task);
  }
}

void FailAlike(ImageTask& first) {
  for (ImageTask* task = &first; task != nullptr; task = task->next.get()) {
    if (!task->failed()) task->result.report.status = first.result.report.status;
    KeepOnlyReport(*task);
  }
}

void ShareReservation(ImageTask& first) {
  if (first.next == nullptr) return;
  const auto common = std::make_shared<Reservation>();
  for (const auto loan : {&Reservation::quota, &Reservation::host, &Reservation::device}) {
    (*common).*loan = std::move(first.reservation.*loan);
  }
  for (ImageTask* task = &first; task != nullptr; task = task->next.get()) {
    task->reservation.common = common;
  }
}

void PassInputOn(ImageTask& task) {
  if (!task.shares_input()) return;
  ImageTask& next = *task.next;
  next.result.report.status = task.result.report.status;
  next.result.decoding_warnings = task.result.decoding_warnings;
  next.route.input = task.route.input;
  next.slices = task.slices;
  for (std::size_t i = 0; i < next.planes.size(); ++i) {
    next.planes[i].input = task.planes[i].input;
    next.planes[i].metadata = task.planes[i].metadata;
  }
  next.EndDecoding();
}

TaskPtr ReleaseNext(ImageTask& task) {
  if (task.next == nullptr || (!task.failed() && task.progress < Progress::kFiltered))
    return nullptr;
  ImageTask& next = *task.next;
  next.reservation.lane = std::move(task.reservation.lane);
  if (next.inherits_input)
    next.reservation.spilled_input = std::move(task.reservation.spilled_input);
  next.follows = true;
  next.stage_start = Clock::now();
  return std::move(task.next);
}

}  // namespace sluice::server
