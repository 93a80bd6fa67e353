#include "server/pipeline/engines.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/base/fields.h"
#include "common/base/text.h"
#include "kernels/effort.h"

namespace sluice::server {

Engines::Engines(Processors first, LateProcessors late, double head_start, Make make)
    : first_{.reason = std::move(first.reason)},
      settled_(!late.open),
      needed_(!late.only_if_needed),
      head_start_(head_start) {
  for (Processor& processor : first.list) {
    first_.engines.push_back(owned_.emplace_back(make(std::move(processor))).get());
  }
  if (settled_) return;
  with_late_ = first_;
  opener_ = std::jthread(
      [this, late = std::move(late), make = std::move(make)](const std::stop_token& stop) {
        if (std::unique_lock lock(mutex_); changed_.wait(lock, stop, [this] { return needed_; })) {
          lock.unlock();
          OpenLate(late, make);
        }
        std::unique_lock lock(mutex_);
        settled_ = true;
        lock.unlock();
        changed_.notify_all();
        for (const auto& resume : std::exchange(deferred_, {})) resume();
      });
}

void Engines::OpenLate(const LateProcessors& late, const Make& make) {
  try {
    Processors opened = late.open();
    with_late_.reason = std::move(opened.reason);
    for (std::ptrdiff_t place = 0; Processor& processor : opened.list) {
      Engine* engine = owned_.emplace_back(make(std::move(processor))).get();
      with_late_.engines.insert(with_late_.engines.begin() + place++, engine);
    }
  } catch (const std::exception& error) {
    with_late_.reason = error.what();
  }
  lineup_ = &with_late_;
}

void Engines::Stop() {
  opener_ = {};
  for (const auto& engine : owned_) engine->Stop();
}

std::vector<std::string> Engines::Implementations() const {
  std::vector<std::string> names;
  for (const Engine* engine : all()) {
    for (const std::string& name : engine->backend().implementations()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

Engine* Engines::FirstToOffer(const Chain& chain) const {
  for (Engine* engine : all()) {
    if (engine->backend().Offers(chain.options().implementation)) return engine;
  }
  return nullptr;
}

void Engines::Check(const Chain& chain) {
  if (FirstToOffer(chain) == nullptr) {
    std::unique_lock lock(mutex_);
    needed_ = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return settled_.load(); });
  }
  if (const Engine* engine = FirstToOffer(chain))
    return engine->backend().Check(*chain.WidestPlan());
  throw Error(Reason::kBadOption,
              std::format("this server ({} back end) has no implementation {}; choose from {}",
                          all().front()->backend().name(), Quoted(chain.options().implementation),
                          Join(Implementations())),
              fields::kImplementation);
}

Engine& Engines::LeastLoaded(const Chain& chain) const {
  const std::string name = FirstToOffer(chain)->backend().name();
  return **std::ranges::min_element(all(), {}, [&](const Engine* engine) {
    return std::pair(engine->backend().name() != name, engine->load().value());
  });
}

Engine* Engines::OnHost(const Chain& chain) const {
  for (Engine* engine : all()) {
    if (engine->budgets() == nullptr && engine->backend().Offers(chain.options().implementation)) {
      return engine;
    }
  }
  return nullptr;
}

bool Engines::Defers(const ImageTask& task, std::function<void()> resume) {
  if (settled_ || task.request.chain->options().implementation != "auto") return false;
  double work = 0;
  for (const ImageTask* each = &task; each != nullptr; each = each->next.get()) {
    for (const Plane& plane : each->planes)
      work += CpuMultiplyAdds({*plane.plan, plane.input.shape});
  }
  const std::scoped_lock lock(mutex_);
  if (settled_) return false;
  if (work <= head_start_) {
    head_start_ -= work;
    return false;
  }
  deferred_.push_back(std::move(resume));
  needed_ = true;
  changed_.notify_all();
  return true;
}

}  // namespace sluice::server
