#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "server/pipeline/memory/admission.h"
#include "server/pipeline/pipeline.h"
#include "server/pipeline/recipe_check.h"
#include "server/pipeline/recipe_upload.h"
#include "server/pipeline/task.h"
#include "sluice/recipe.h"

namespace sluice::server {

struct ImageHeader {
  std::uint64_t id = 0;
  std::uint64_t length = 0;
  std::optional<Shape> raw;  // Unset: the bytes are a file.
  RecipeOverride recipe;
  std::optional<SharedPlaces> shared;
  Status status;                   // Not OK: the header was wrong, and the image fails with this.
  std::vector<int> results = {0};  // Those that are wanted, as in Request::index.
  std::shared_ptr<const Block> block{};  // May be null.
};

// Turns the messages of one stream into tasks, one image at a time:
//
//   a file:      reserve -> receive -> probe and plan -> reserve -> submit
//   raw pixels:                                  plan -> reserve -> receive -> submit
//
// The caller and the intake take turns: after Open, Begin or EndChunk, the caller waits for
// OnReady. That is withheld while the image waits for memory, which is what slows a client down.
//
// Every image that gets all its bytes gets each of its results once, or else OnLost is called.
// Ending the intake frees a partial image.
class Intake : public std::enable_shared_from_this<Intake> {
 public:
  // Called on any thread, perhaps within the call that it answers. Must not block.
  class Listener : public Recipient {
   public:
    virtual void OnOpened(const Status& status) = 0;  // If OK, OnReady follows.
    virtual void OnReady() = 0;
  };

  Intake(Pipeline& pipeline, std::weak_ptr<Listener> listener);

  // After a throw from any of these, the caller must end the stream. `files` come as chunks,
  // before OnOpened.
  void Open(Recipe recipe, AnnouncedFiles files = {});
  void Begin(ImageHeader header);
  // Copies part of a chunk, of at most missing_bytes, to where the image is kept.
  void Append(std::span<const std::byte> bytes);
  void EndChunk();

  // Whether an image that has not failed waits for more chunks.
  [[nodiscard]] bool has_partial_image() const { return task_ != nullptr; }
  [[nodiscard]] bool awaits_references() const { return upload_ != nullptr && missing_ > 0; }
  // The bytes that the current image, or the recipe, still lacks.
  [[nodiscard]] std::uint64_t missing_bytes() const { return missing_; }

 private:
  // A part of the work, which returns the part to run next. That is null where it has posted that
  // part to another thread, or waits for memory or for the caller.
  struct Next {
    Next (Intake::*step)() = nullptr;
  };

  void Run(Next next) noexcept;
  Next Post(ThreadPool& threads, Next next);
  Next Reserve(Next then);
  // What runs `next` on an intake thread when it is called.
  std::function<void()> Later(Next next);
  void Lose() noexcept;

  // Plans each task with `plan`, and fails those alone for which that throws.
  Next PlanEach(const std::function<void(const CheckedRecipe&, ImageTask&)>& plan);

  Next ListRecipes();
  Next ListOwnRecipes();
  Next CheckRecipe();
  Next Opened();
  Next Start();
  Next Collect();
  Next ReceiveFile();
  Next CopySharedFile();
  Next ReceivePixels();
  Next Received();
  Next CheckDigits();
  Next Probe();
  Next RouteAndReserve();
  Next PlaceAndSubmit();
  Next Fail();
  Next Submit();
  Next GiveTurnBack();

  Pipeline& pipeline_;
  std::weak_ptr<Listener> listener_;
  std::uint64_t stream_;
  Admission admission_;
  Next after_reserving_;
  std::unique_ptr<RecipeUpload> upload_;
  std::map<int, Recipe> unchecked_;            // By the index of their result.
  std::optional<RecipeCheck> check_;           // Of the first of those.
  std::vector<CheckedRecipe> stream_recipes_;  // One for each result.
  Status opening_;

  // The current image. It has no task once it has failed, and the rest of its bytes are dropped.
  TaskPtr task_;  // That of its first result.
  ImageHeader header_;
  std::vector<CheckedRecipe> recipes_;
  std::byte* cursor_ = nullptr;
  std::uint64_t missing_ = 0;
};

}  // namespace sluice::server
