#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "server/pipeline/job.h"
#include "server/pipeline/pipeline.h"
#include "server/pipeline/planning.h"
#include "sluice/recipe.h"

namespace sluice::server {

struct ImageRequest {
  std::uint64_t id = 0;
  std::uint64_t length = 0;
  std::optional<Shape> raw;  // Unset: the bytes are a file.
  RecipeOverride recipe;
  std::optional<SharedPlaces> shared;
  Status status;  // Not OK: the header was wrong, and the image fails with this.
};

// Admits the images of one stream, one at a time.
//
// The caller and the session take turns: after Open, Begin or EndChunk, the caller waits for
// OnReady. The session withholds it while the image waits for memory, which is what slows a client
// down. With one place in each budget's line for each stream, admission is fair.
//
// Memory is taken in one order, so that it cannot deadlock: file bytes, the stream's quota, pixels
// on the host, pixels on the device.
// Every image that gets all its bytes gets one result. Ending the session frees a partial one.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // Called on any thread, perhaps within the call that it answers. Must not block.
  class Listener : public Recipient {
   public:
    virtual void OnOpened(const Status& status) = 0;  // If OK, OnReady follows.
    virtual void OnReady() = 0;
  };

  Session(Pipeline& pipeline, std::weak_ptr<Listener> listener);
  ~Session();

  void Open(Recipe recipe);
  void Begin(ImageRequest request);

  // Whether an image that has not failed waits for more chunks.
  [[nodiscard]] bool has_partial_image() const { return job_ != nullptr; }
  // The bytes that the current image still lacks.
  [[nodiscard]] std::uint64_t missing_bytes() const { return missing_; }
  // Copies part of a chunk, of at most missing_bytes, to where the image is kept.
  void Append(std::span<const std::byte> bytes);
  void EndChunk();

 private:
  using Continuation = std::function<void(Session&, Lease)>;
  using Task = std::function<void(Session&)>;

  void Run(const Task& task);
  void Post(Task task);
  void Await(Budget& budget, std::size_t bytes, Continuation next);
  void Start(ImageRequest request);
  std::optional<Lease> TryOverdraft(std::size_t bytes);
  void Probe();
  [[nodiscard]] std::size_t WithCodecs(std::size_t bytes) const;
  void Admit();
  void TakeHostMemory();
  void TakeDeviceMemory();
  void Admitted();
  void Receive(std::byte* destination);
  void CopySharedFile();
  void Fail(const Status& status);
  void Submit();
  void Ready();

  Pipeline& pipeline_;
  std::weak_ptr<Listener> listener_;
  std::uint64_t stream_;
  std::shared_ptr<Budget> quota_;
  std::shared_ptr<Budget> overdraft_;
  CheckedRecipe stream_recipe_;
  Lease stream_taps_;

  // The latest request for memory.
  Budget* awaited_ = nullptr;
  Budget::Ticket ticket_ = 0;

  // The current image. It has no job once it has failed, and the rest of its bytes are dropped.
  JobPtr job_;
  CheckedRecipe recipe_;
  std::byte* cursor_ = nullptr;
  std::uint64_t missing_ = 0;
};

}  // namespace sluice::server
