#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <future>

#include "server/pipeline/session.h"

namespace sluice::server {

constexpr std::chrono::seconds kPatience{60};

// Plays the RPC layer's part for one stream of images. A raw one is a row of bytes.
class Stream final : public Session::Listener {
 public:
  static std::shared_ptr<Stream> Open(Pipeline& pipeline) {
    auto stream = std::make_shared<Stream>(pipeline);
    stream->session_ = std::make_shared<Session>(pipeline, stream);
    stream->session_->Open({.steps = {{"box"}}});
    EXPECT_TRUE(stream->Ready());
    return stream;
  }

  explicit Stream(Pipeline& pipeline) : pipeline_(pipeline) {}

  // Whether the session has given back the turn, once admission has done all that it can.
  bool Ready() {
    // A step posts the next: start, then asking for and getting each of the quota and the pixels.
    for (int step = 0; step < 5; ++step) {
      const auto reached = std::make_shared<std::promise<void>>();
      pipeline_.PostIntake([reached] { reached->set_value(); });
      reached->get_future().wait();
    }
    return ready_;
  }

  // Whether the image got its memory. It takes twice `width` bytes.
  bool Begin(int width, RecipeOverride recipe = {}) {
    ready_ = false;
    const Shape shape{width, 1};
    session_->Begin({.length = shape.bytes(), .raw = shape, .recipe = std::move(recipe)});
    return Ready();
  }

  void Fill(std::byte value) {
    session_->Append(std::vector(session_->missing_bytes(), value));
    session_->EndChunk();
  }

  void Send(std::byte value, int width = 1) {
    ASSERT_TRUE(Begin(width));
    Fill(value);
  }

  // Whether it was admitted. If not, it will be when there is room.
  bool SendFile(const std::vector<std::uint8_t>& file, std::uint64_t id = 0,
                RecipeOverride recipe = {}) {
    session_->Begin({.id = id, .length = file.size(), .recipe = std::move(recipe)});
    Ready();
    ready_ = false;
    session_->Append(std::as_bytes(std::span(file)));
    session_->EndChunk();
    return Ready();
  }

  JobPtr Result() {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, kPatience, [this] { return !results_.empty(); })) {
      throw std::runtime_error("no result came");
    }
    JobPtr job = std::move(results_.front());
    results_.pop_front();
    return job;
  }

 private:
  void OnOpened(const Status& status) override { EXPECT_EQ(status.message, ""); }
  void OnReady() override { ready_ = true; }
  void OnResult(JobPtr job) override {
    const std::scoped_lock lock(mutex_);
    results_.push_back(std::move(job));
    arrived_.notify_one();
  }

  Pipeline& pipeline_;
  std::shared_ptr<Session> session_;
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<JobPtr> results_;
};

}  // namespace sluice::server
