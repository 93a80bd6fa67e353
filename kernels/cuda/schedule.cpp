#include "kernels/cuda/schedule.h"

#include <algorithm>
#include <map>
#include <utility>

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
std::vector<PassBatch> DescribePasses(std::span<const SizedPlan> batch) {
  const Plan& plan = batch.front().plan();
  std::vector<PassBatch> passes;
  passes.reserve(plan.passes.size());
  for (const Pass& pass : plan.passes) {
    passes.push_back({SettingsOf(plan, pass), plan.implementation, &pass});
  }
  for (const SizedPlan& sized : batch) {
    for (Value pass = 0; pass <= plan.result(); ++pass) {
      const Pass& own = sized.plan().passes[pass];
      std::vector<PassImage>& images = passes[pass].images;
      images.insert(images.end(), sized.ImagesOf(pass),
                    {.width = sized.OutputOf(pass).width,
                     .height = sized.OutputOf(pass).height,
                     .kernel = own.kernel(),
                     .inputs = sized.InputsOf(pass),
                     .pass = &own});
    }
  }
  return passes;
}

// The passes from `first` of which each feeds the next, and nothing else.
std::size_t CountInLine(const Plan& plan, Value first) {
  Value last = first;
  while (plan.passes[last].last_reader == last + 1 && plan.passes[last + 1].input == last &&
         plan.passes[last + 1].aspect == plan.passes[first].aspect) {
    ++last;
  }
  return last - first + 1;
}

bool HaveSameTaps(const Plan& one, const Plan& other) {
  return std::ranges::equal(one.passes, other.passes, [](const Pass& first, const Pass& second) {
    return first.kernel() == second.kernel() || *first.kernel() == *second.kernel();
  });
}

}  // namespace

Schedule::Schedule(std::span<const Work> batch, const Target& target)
    : batch_(batch), target_(target), plan_(*batch.front().plan) {
  sized_.reserve(batch.size());
  for (const Work& work : batch) sized_.emplace_back(*work.plan, work.input.shape);
  passes_ = DescribePasses(sized_);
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
    for (const SizedPlan& sized : sized_)
      images.back().bytes += AlignedBytes(sized.ShapeOf(group.last));
  }
  layout_ = BufferLayout(images);
  for (const Group& group : groups_) {
    std::vector<Value> values = plan_.passes[group.first].PixelInputs();
    values.push_back(group.last);
    std::size_t bytes = 0;
    for (const SizedPlan& sized : sized_) {
      for (const Value value : values)
        bytes += SliceCopy::RoomFor(sized.ShapeOf(value), sized.ImagesOf(group.first));
    }
    room_for_slices_ = std::max(room_for_slices_, bytes);
  }
}

void Schedule::Connect(std::byte* intermediates, int* non_finite) {
  std::vector<std::vector<std::byte*>> written(plan_.passes.size());  // For each of the batch.
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    Group& group = groups_[index];
    const std::vector<Value> inputs = plan_.passes[group.first].PixelInputs();
    std::byte* next =
        group.last == plan_.result() ? nullptr : intermediates + layout_.offsets[index];
    std::byte* room = intermediates + layout_.bytes;
    for (std::size_t i = 0, image = 0; i < batch_.size(); ++i) {
      const SizedPlan& sized = sized_[i];
      const int images = sized.ImagesOf(group.first);
      written[group.last].push_back(
          next == nullptr ? batch_[i].output.data
                          : std::exchange(next, next + AlignedBytes(sized.ShapeOf(group.last))));
      const auto place = [&](Value value, std::vector<SliceCopy>& copies) {
        // The input is only read.
        auto* pixels =
            value == kInput ? const_cast<std::byte*>(batch_[i].input.data) : written[value][i];
        return SliceCopy::Place(pixels, sized.ShapeOf(value), images, room, copies);
      };
      const Slices input = place(inputs.front(), group.before);
      const Slices second = inputs.size() > 1 ? place(inputs.back(), group.before) : input;
      const Slices output = place(group.last, group.after);
      for (int z = 0; z < images; ++z, ++image) {
        PassImage& reader = passes_[group.first].images[image];
        reader.input = input[z];
        reader.second_input = second[z];
        if (non_finite != nullptr) reader.non_finite = non_finite + i;
        passes_[group.last].images[image].output = output[z];
      }
    }
  }
}

Launch Schedule::Prepare(std::size_t index, const Choice& choice, Workspace& workspace) const {
  const Group& group = groups_[index];
  Launch launch = choice.prepare(passes_[group.first], workspace);
  if (group.before.empty() && group.after.empty()) return launch;
  return [before = group.before, after = group.after, launch, stream = workspace.stream()] {
    for (const SliceCopy& copy : before) copy.Spread(stream);
    launch();
    for (const SliceCopy& copy : after) copy.Pack(stream);
  };
}

std::vector<Choice> Schedule::Choose() const {
  std::vector<Choice> choices;
  for (const auto& [first, last, fusion, before, after] : groups_) {
    if (fusion == nullptr) {
      choices.push_back(ChooseFor(plan_.passes[first].operation, passes_[first], target_));
      continue;
    }
    const auto fused = std::span(passes_).subspan(first, last - first + 1);
    choices.push_back(
        {fusion->name,
         [fused, prepare = fusion->prepare](const PassBatch& /*first*/, Workspace& workspace) {
           return prepare(fused, workspace);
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
