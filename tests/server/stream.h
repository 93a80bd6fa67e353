#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <latch>
#include <numeric>

#include "server/pipeline/intake.h"

namespace sluice::server {

constexpr std::chrono::seconds kTimeout{60};

// Once every thread has come to one of its tasks, all earlier ones are done.
inline void WaitForEarlierTasks(ThreadPool& threads) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const auto all = std::make_shared<std::latch>(threads.size());
  for (int i = 0; i < threads.size(); ++i) threads.Post([all] { all->arrive_and_wait(); });
  all->wait();
}

inline bool IsIdle(const Pipeline& pipeline) {
  return std::ranges::all_of(pipeline.Describe().usage, std::logical_not(), &Quantity::value);
}

// Plays the RPC layer's part for one stream of images. A raw one is a row of bytes.
class Stream final : public Intake::Listener {
 public:
  static std::shared_ptr<Stream> Open(Pipeline& pipeline, Recipe recipe = {.steps = {{"box"}}}) {
    auto stream = std::make_shared<Stream>(pipeline);
    stream->intake_ = std::make_shared<Intake>(pipeline, stream);
    const std::size_t results = 1 + recipe.also.size();
    stream->results_wanted_.resize(results);
    std::iota(stream->results_wanted_.begin(), stream->results_wanted_.end(), 0);
    stream->intake_->Open(std::move(recipe));
    for (std::size_t round = 1; round < results; ++round) stream->Ready();
    EXPECT_TRUE(stream->Ready());
    return stream;
  }

  explicit Stream(Pipeline& pipeline) : pipeline_(pipeline) {}

  // Whether the intake has given back the turn, once admission has done all that it can.
  bool Ready() {
    for (int round = 0; round < 3; ++round) {
      WaitForEarlierTasks(pipeline_.recipe_threads());
      WaitForEarlierTasks(pipeline_.intake_threads());
    }
    return ready_;
  }

  // Whether the image got its memory. It takes twice `width` bytes.
  bool Begin(int width, RecipeOverride recipe = {}) {
    ready_ = false;
    const Shape shape{width, 1};
    intake_->Begin({.length = shape.bytes(), .raw = shape, .recipe = std::move(recipe)});
    return Ready();
  }

  void Fill(std::byte value) {
    intake_->Append(std::vector(intake_->missing_bytes(), value));
    intake_->EndChunk();
  }

  void Send(std::byte value, int width = 1) {
    ASSERT_TRUE(Begin(width));
    Fill(value);
  }

  // Whether it was admitted. If not, it will be when there is room.
  bool SendFile(const std::vector<std::uint8_t>& file, std::uint64_t id = 0,
                RecipeOverride recipe = {}) {
    intake_->Begin(
        {.id = id, .length = file.size(), .recipe = std::move(recipe), .results = results_wanted_});
    Ready();
    ready_ = false;
    intake_->Append(std::as_bytes(std::span(file)));
    intake_->EndChunk();
    return Ready();
  }

  TaskPtr Result() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, kTimeout, [this] { return !results_.empty(); })) {
      throw std::runtime_error("no result came");
    }
    TaskPtr task = std::move(results_.front());
    results_.pop_front();
    return task;
  }

 private:
  void OnOpened(const Status& status) override { EXPECT_EQ(status.message, ""); }
  void OnLost() noexcept override { ADD_FAILURE() << "an image was lost"; }
  void OnReady() override { ready_ = true; }
  void OnResult(TaskPtr task) override {
    const std::scoped_lock lock(mutex_);
    results_.push_back(std::move(task));
    arrived_.notify_one();
  }

  Pipeline& pipeline_;
  std::shared_ptr<Intake> intake_;
  std::vector<int> results_wanted_;
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<TaskPtr> results_;
};

}  // namespace sluice::server
