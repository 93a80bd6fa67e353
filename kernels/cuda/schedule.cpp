#include "kernels/cuda/schedule.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/plan/sized_plan.h"
#include "kernels/cuda/dispatch.h"

namespace sluice::cuda {
namespace {

// With more, one launch of a slower kernel is quicker than a launch for each.
constexpr std::size_t kMostParts = 16;

PassSettings SettingsOf(const Plan& plan, const Pass& pass) {
  PassSettings settings{.channels = plan.ChannelsOf(pass.input).count,
                        .input_type = plan.TypeOf(pass.input),
                        .output_type = pass.output_type,
                        .second_input_type = plan.TypeOf(pass.PixelInputs().back())};
  const auto copy_shared_members = [&](const auto& kind) {
    if constexpr (requires { kind.sampling; }) {
      const auto [border, value, premultiply] = kind.sampling;
      settings.border = border;
      settings.premultiply = premultiply;
      settings.outside = premultiply ? value * value : value;
      settings.outside_last_channel = value;
    }
    if constexpr (requires { kind.epilogue; }) settings.epilogue = kind.epilogue;
  };
  std::visit(copy_shared_members, pass.operation);
  return settings;
}

// All but where the pixels are.
std::vector<PassBatch> DescribePasses(std::span<const Work> batch) {
  const Plan& plan = *batch.front().plan;
  std::vector<PassBatch> passes;
  passes.reserve(plan.passes.size());
  for (const Pass& pass : plan.passes) {
    passes.push_back({SettingsOf(plan, pass), plan.implementation, &pass});
  }
  for (const Work& work : batch) {
    const SizedPlan sized(*work.plan, work.input.shape);
    for (Value pass = 0; pass <= plan.result(); ++pass) {
      passes[pass].images.push_back({.width = sized.ShapeOf(pass).width,
                                     .height = sized.ShapeOf(pass).height,
                                     .kernel = work.plan->passes[pass].kernel(),
                                     .inputs = sized.InputsOf(pass),
                                     .pass = &work.plan->passes[pass]});
    }
  }
  return passes;
}

// The passes from `first` of which each feeds the next, and nothing else.
std::size_t CountInLine(const Plan& plan, Value first) {
  Value last = first;
  while (plan.passes[last].last_reader == last + 1 && plan.passes[last + 1].input == last) ++last;
  return last - first + 1;
}

std::size_t OutputBytes(const Pass& pass, const PassImage& image) {
  return AlignedBytes({image.width, image.height, pass.output_channels.count, pass.output_type});
}

bool HaveSameTaps(const Plan& one, const Plan& other) {
  return std::ranges::equal(one.passes, other.passes, [](const Pass& first, const Pass& second) {
    return first.kernel() == second.kernel() || *first.kernel() == *second.kernel();
  });
}

}  // namespace

Schedule::Schedule(std::span<const Work> batch, const Target& target)
    : batch_(batch), target_(target), plan_(*batch.front().plan), passes_(DescribePasses(batch)) {
  std::vector<int> group_of;
  for (Value first = 0; first <= plan_.result(); first = groups_.back().last + 1) {
    const auto in_line = std::span(passes_).subspan(first, CountInLine(plan_, first));
    const auto [fusion, count] = Fuse(in_line, target);
    group_of.insert(group_of.end(), count, static_cast<int>(groups_.size()));
    groups_.push_back({first, first + static_cast<Value>(count) - 1, fusion});
  }
  std::vector<Intermediate> images;
  for (const Group& group : std::span(groups_).first(groups_.size() - 1)) {
    const Pass& writer = plan_.passes[group.last];
    images.push_back(
        {.written_in = group_of[group.last], .last_read_in = group_of[writer.last_reader]});
    for (const PassImage& image : passes_[group.last].images) {
      images.back().bytes += OutputBytes(writer, image);
    }
  }
  layout_ = BufferLayout(images);
}

void Schedule::Connect(std::byte* intermediates, int* non_finite) {
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const auto [first, last, fusion] = groups_[index];
    const std::vector<Value> inputs = plan_.passes[first].PixelInputs();
    std::byte* next = last == plan_.result() ? nullptr : intermediates + layout_.offsets[index];
    for (std::size_t i = 0; i < batch_.size(); ++i) {
      const auto pixels_of = [&](Value value) -> const std::byte* {
        return value == kInput ? batch_[i].input.data : passes_[value].images[i].output;
      };
      PassImage& reader = passes_[first].images[i];
      reader.input = pixels_of(inputs.front());
      reader.second_input = pixels_of(inputs.back());
      if (non_finite != nullptr) reader.non_finite = non_finite + i;
      PassImage& writer = passes_[last].images[i];
      writer.output = next == nullptr
                          ? batch_[i].output.data
                          : std::exchange(next, next + OutputBytes(plan_.passes[last], writer));
    }
  }
}

std::vector<Choice> Schedule::Choose() const {
  std::vector<Choice> choices;
  for (const auto [first, last, fusion] : groups_) {
    if (fusion == nullptr) {
      choices.push_back(ChooseFor(plan_.passes[first].operation, passes_[first], target_));
      continue;
    }
    const auto fused = std::span(passes_).subspan(first, last - first + 1);
    choices.push_back({fusion->name,
                       [fused, fusion](const PassBatch& /*first*/, Workspace& workspace) {
                         return fusion->prepare(fused, workspace);
                       },
                       0, fusion->table_bytes});
  }
  return choices;
}

std::vector<std::vector<Work>> PartsThatRunAlike(std::span<const Work> batch,
                                                 const Target& target) {
  std::vector<std::vector<Work>> parts;
  std::vector<std::size_t> groups_of_parts;
  std::size_t place = 0;
  const Work* previous = nullptr;
  for (const Work& work : batch) {
    if (previous == nullptr || previous->plan != work.plan ||
        previous->input.shape != work.input.shape) {
      const std::size_t groups = Schedule({&work, 1}, target).groups().size();
      for (place = 0; place < parts.size(); ++place) {
        if (groups_of_parts[place] == groups &&
            HaveSameTaps(*parts[place].front().plan, *work.plan))
          break;
      }
      if (place == kMostParts) return {{batch.begin(), batch.end()}};
      if (place == parts.size()) {
        parts.emplace_back();
        groups_of_parts.push_back(groups);
      }
    }
    parts[place].push_back(work);
    previous = &work;
  }
  return parts;
}

std::size_t TemporaryBytes(std::span<const Choice> choices) {
  return std::ranges::max_element(choices, {}, &Choice::temporary_bytes)->temporary_bytes;
}

}  // namespace sluice::cuda
