#include "kernels/cuda/enqueue.h"

#include <algorithm>
#include <format>
#include <set>

#include "common/base/fields.h"
#include "common/plan/sized_plan.h"
#include "kernels/cuda/linear/selection.h"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/point/forms.h"
#include "kernels/cuda/schedule.h"
#include "kernels/cuda/staging.h"

namespace sluice::cuda {
namespace {

// A pass's list of images and its smaller tables, with their padding.
constexpr std::size_t kSmallTableBytes = 8 * Workspace::kAlignment;
constexpr std::size_t kListBytesOfImage = 256;
constexpr std::size_t kSamplesForByteOfTileList = 256;

// Of the SharedTables that an operation keeps on the GPU. They count for each image that uses them.
constexpr auto kSharedBytesOf = [](const auto& operation) -> std::size_t {
  if constexpr (requires { operation.shared_bytes(); }) return operation.shared_bytes();
  return 0;
};

// Each step is named after the first of its passes that has a name. Without one, it at most
// converts.
std::vector<std::string> NamesOfSteps(const Plan& plan, const Schedule& schedule,
                                      std::span<const Choice> choices) {
  std::vector<std::string> names(plan.steps);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    for (Value pass = schedule.groups()[i].first; pass <= schedule.groups()[i].last; ++pass) {
      std::string& name = names[plan.passes[pass].step];
      if (name.empty()) name = choices[i].name;
    }
  }
  std::ranges::replace(names, std::string(), std::string(kPointName));
  return names;
}

// The steps are named after the first part's kernels.
void PreparePart(std::span<const Work> part, const Target& target, Workspace& workspace,
                 int* non_finite, std::vector<std::string>& names, std::vector<Launch>& launches) {
  Schedule schedule(part, target);
  const std::size_t between = schedule.intermediate_bytes();
  schedule.Connect(between > 0 ? workspace.Allocate(between) : nullptr, non_finite);
  const std::vector<Choice> choices = schedule.Choose();
  if (names.empty()) names = NamesOfSteps(*part.front().plan, schedule, choices);
  workspace.Temporary(TemporaryBytes(choices));
  for (std::size_t i = 0; i < choices.size(); ++i) {
    workspace.pacer().Checkpoint();
    launches.push_back(schedule.Prepare(i, choices[i], workspace));
  }
}

// Flags are by place in the batch, so with them it stays whole.
void PrepareParts(std::span<const Work> batch, Workspace& workspace, int* non_finite,
                  std::vector<std::string>& names, std::vector<Launch>& launches) {
  const Target target = CurrentTarget(workspace.device());
  if (non_finite != nullptr)
    return PreparePart(batch, target, workspace, non_finite, names, launches);
  for (const std::vector<Work>& part : PartsThatRunAlike(batch, target)) {
    PreparePart(part, target, workspace, nullptr, names, launches);
  }
}

template <class Body>
void UntilAbandoned(const Body& body) {
  try {
    body();
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): nobody waits for the rest
  }
}

}  // namespace

Enqueued Enqueue(std::span<const Work> batch, cudaStream_t stream, Allocator& allocator,
                 const LaunchHook& hook) {
  if (batch.empty()) return {};
  const DeviceAttributes& device = CurrentAttributes();
  Pacer pacer(device, batch, [stream] { WaitFor(stream); });
  return Enqueue(batch, Workspace(stream, allocator, device, &pacer), [&](const Launch& launch) {
    hook([&] {
      pacer.Forget();  // A hook that repeats brief work must not be made to wait.
      launch();
    });
  });
}

Enqueued Enqueue(std::span<const Work> batch, const Workspace& like, const LaunchHook& hook) {
  CheckBatch(batch);
  cudaStream_t stream = like.stream();
  Pacer& pacer = like.pacer();
  const Plan& plan = *batch.front().plan;
  Enqueued queued{.workspace = std::make_unique<Workspace>(stream, like.allocator(), like.device(),
                                                           &pacer, like.tables())};
  Workspace& workspace = *queued.workspace;
  if (const Implementation* named = FindImplementation(plan.implementation);
      named != nullptr && named->refuses_non_finite) {
    queued.named = named->name;
    queued.non_finite = {workspace.Upload(std::vector<int>(batch.size())), batch.size()};
  }

  const Staging staging(batch, workspace);
  std::vector<Launch> launches;
  UntilAbandoned([&] {
    PrepareParts(staging.staged(), workspace, queued.non_finite.data(), queued.implementations,
                 launches);
  });

  hook([&] {
    staging.CopyInputs(stream);
    UntilAbandoned([&] {
      for (const Launch& launch : launches) {
        pacer.Checkpoint();
        launch();
      }
    });
    pacer.EndTurn();
    staging.CopyOutputs(stream);
  });
  return queued;
}

std::function<void()> PrepareLaunch(std::span<const Work> batch, Workspace& workspace) {
  std::vector<std::string> names;
  std::vector<Launch> launches;
  PrepareParts(batch, workspace, nullptr, names, launches);
  return InOrder(std::move(launches));
}

std::map<std::size_t, Status> Enqueued::Failures() const {
  if (non_finite.empty()) return {};
  std::vector<int> flags(non_finite.size());
  Copy(flags.data(), non_finite.data(), non_finite.size_bytes(), workspace->stream());
  Check(cudaStreamSynchronize(workspace->stream()), "downloading a table");
  std::map<std::size_t, Status> failures;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] == 0) continue;
    failures[i] = {
        Reason::kBadOption,
        std::format("implementation '{}' would spread this image's NaN, infinity or huge value "
                    "over all of it",
                    named),
        fields::kImplementation,
        {{fields::kImplementation, {"auto"}}}};
  }
  return failures;
}

std::size_t DeviceBytes(const Work& work, const Target& target) {
  const Schedule schedule({&work, 1}, target);
  const std::vector<Choice> choices = schedule.Choose();
  std::size_t bytes =
      Staging::Bytes(work) + schedule.intermediate_bytes() + TemporaryBytes(choices);
  std::set<const void*> kept;
  for (const Choice& choice : choices) {
    if (choice.owner == nullptr || kept.insert(choice.owner).second) bytes += choice.table_bytes;
  }
  const SizedPlan sized(*work.plan, work.input.shape);
  for (Value pass = 0; pass <= work.plan->result(); ++pass) {
    bytes += kSmallTableBytes + (sized.ImagesOf(pass) - 1) * kListBytesOfImage +
             sized.CostOf(pass).table_bytes;
    bytes += std::visit(kSharedBytesOf, work.plan->passes[pass].operation);
    // A transform uploads a list of its tiles, its taps, and the taps again in padded rows, as it
    // may have to fall back on multiplying them out.
    if (const Kernel* kernel = work.plan->passes[pass].kernel()) {
      bytes += sized.ShapeOf(pass).samples() / kSamplesForByteOfTileList + 3 * kernel->bytes();
    }
  }
  return bytes;
}

}  // namespace sluice::cuda
