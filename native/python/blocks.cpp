#include "common/blocks/blocks.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <array>
#include <memory>
#include <utility>

#include "codecs/planning/habit_warnings.h"
#include "codecs/planning/volumes.h"
#include "codecs/planning/whole_chain.h"
#include "common/base/cores.h"
#include "common/blocks/holdings.h"
#include "kernels/cpu/filter.h"
#include "native/python/running.h"
#include "native/python/tallies.h"
#include "native/python/view.h"
#include "native/run.h"

namespace sluice::python {
namespace {

// Python counts the axes as an array has them: slices, rows and columns.
constexpr std::array kArrayAxes{Axis::kZ, Axis::kY, Axis::kX};
using Part = std::array<std::pair<int, int>, 3>;  // The first place along each, and the end.
using Lengths = std::array<int, 4>;               // With the channels.

struct SharedChain {
  std::shared_ptr<const Chain> chain;
};

Rect RectOf(const Part& part) {
  Rect rect;
  for (std::size_t i = 0; i < part.size(); ++i)
    rect = rect.With(kArrayAxes.at(i), {part.at(i).first, part.at(i).second - part.at(i).first});
  return rect;
}

nb::bytes BytesOf(const std::string& text) { return nb::bytes(text.data(), text.size()); }
Tally TallyOf(const nb::bytes& packed) { return UnpackedTally({packed.c_str(), packed.size()}); }

Shape CheckedShape(const Lengths& lengths, std::string_view dtype) {
  const auto [depth, height, width, channels] = lengths;
  const Shape shape{width, height, channels, SampleTypeNamed(dtype), depth};
  CheckSides(shape.WithDepth(std::min(depth, 1)));
  return shape;
}

// These three give the fields of the proto's messages.
nb::dict FieldsOf(const Selection& places) {
  nb::dict fields;
  fields["first"] = places.first;
  fields["count"] = places.count;
  fields["seam"] = places.seam;
  fields["gap"] = places.gap;
  return fields;
}

nb::dict FieldsOf(const ImageKind& kind) {
  const ChannelLayout layout = kind.layout.value_or(ChannelLayout::Usual(kind.channels));
  nb::dict fields;
  fields["colours"] = layout.colours;
  fields["has_alpha"] = layout.alpha;
  fields["weighs_by_alpha"] = kind.alpha;
  fields["known_extras"] = layout.known_extras;
  fields["orientation"] = kind.orientation;
  fields["nodata"] = kind.nodata;
  fields["names_nodata"] = kind.names_nodata;
  fields["stack_channel"] = kind.stack_channel;
  fields["stack_channels"] = kind.stack_channels;
  fields["output_type"] = static_cast<int>(kind.output_type);
  return fields;
}

nb::dict FieldsOf(const Block& block) {
  nb::dict whole;
  whole["width"] = block.whole.width;
  whole["height"] = block.whole.height;
  whole["depth"] = block.whole.depth;
  whole["channels"] = block.whole.channels;
  whole["type"] = static_cast<int>(block.whole.type);
  nb::list part;
  nb::list input;
  for (const Axis axis : kAxes) {
    part.append(FieldsOf(Selection{}.With(block.part.Along(axis))));
    input.append(FieldsOf(block.input.Along(axis)));
  }
  nb::list tables;
  for (const std::vector<float>& values : block.tables) {
    nb::dict table;
    table["values"] = values;
    tables.append(table);
  }
  nb::dict fields;
  fields["kind"] = FieldsOf(block.kind);
  fields["whole"] = whole;
  fields["part"] = part;
  fields["input"] = input;
  fields["iterations"] = block.iterations;
  fields["tables"] = tables;
  return fields;
}

// One image of an array, after the rounds whose tallies it is given. It never changes.
class ArrayBlocks {
 public:
  ArrayBlocks(const SharedChain& shared, const Lengths& lengths, std::string_view dtype,
              std::pair<int, int> stack_channel, const std::vector<nb::bytes>& tallies)
      : chain_(shared.chain),
        whole_(CheckedShape(lengths, dtype)),
        plan_(native::PlanOfArray(*chain_, whole_, warnings_, stack_channel.first,
                                  stack_channel.second)),
        blocks_(plan_, whole_) {
    for (const nb::bytes& tally : tallies) {
      RequireMeasuring();
      blocks_.measurement().EndRound(TallyOf(tally));
    }
  }

  [[nodiscard]] bool measured() const { return blocks_.measurement().done(); }
  [[nodiscard]] std::size_t tables() const { return blocks_.measurement().tables().size(); }
  [[nodiscard]] Lengths shape() const {
    const Shape& goal = blocks_.goal();
    return {goal.depth, goal.height, goal.width, goal.channels};
  }
  [[nodiscard]] std::string dtype() const { return DtypeName(DlpackTypeOf(blocks_.goal().type)); }
  [[nodiscard]] bool projects() const { return plan_->Projects(); }
  [[nodiscard]] std::optional<float> nodata() const { return plan_->kind.OutputNodata(); }
  [[nodiscard]] bool keeps_channels_apart() const {
    return !native::PlansOfPlanes(*chain_, *plan_).empty();
  }
  [[nodiscard]] std::optional<std::pair<double, double>> levels() const {
    const std::optional<LinearMap> map = plan_->Values().levels;
    return map ? std::optional(std::pair{map->scale, map->offset}) : std::nullopt;
  }

  // Those that need no look at the samples. `voxel` is the size of one across and in depth.
  [[nodiscard]] std::vector<std::string> Warnings(std::pair<double, double> voxel) const {
    std::vector<std::string> warnings = warnings_;
    codecs::WarnOfHabits(*chain_, *plan_, {.shape = whole_, .space = MemorySpace::kDevice},
                         warnings);
    codecs::WarnOfVoxels(
        *chain_, {.shape = whole_, .voxel = {voxel.first, voxel.first, voxel.second}}, warnings);
    return warnings;
  }

  // For each axis of the goal: the input's that it runs along, and the map to positions on that.
  [[nodiscard]] std::array<std::tuple<int, double, double>, 3> Sources() const {
    if (goal() == kInput) return {{{0, 1, 0}, {1, 1, 0}, {2, 1, 0}}};
    Plan so_far = *plan_;
    so_far.passes.erase(so_far.passes.begin() + goal() + 1, so_far.passes.end());
    const ImageChange change = SizedPlan(so_far, whole_).Change();
    const auto along = [](int axis, const LinearMap& map, bool reversed, int side) {
      return reversed ? std::tuple(axis, -map.scale, map(side))
                      : std::tuple(axis, map.scale, map.offset);
    };
    const auto& [x, y, z] = change.coordinates;
    auto down = along(1, y, StartsAtBottom(change.turn), change.unturned().height);
    auto across = along(2, x, StartsAtRight(change.turn), change.unturned().width);
    if (ExchangesSides(change.turn)) std::swap(down, across);
    return {along(0, z, false, 0), down, across};
  }

  [[nodiscard]] int PracticalIterations(const Part& size) const {
    return blocks_.PracticalIterations(RectOf(size));
  }

  // For each axis of the input, one or two runs of places.
  [[nodiscard]] std::array<std::vector<std::pair<int, int>>, 3> Needs(const Part& part,
                                                                      int iterations) const {
    const Selections held = Holdings(blocks_.sized(), goal(), RectOf(part), iterations).Of(kInput);
    std::array<std::vector<std::pair<int, int>>, 3> needs;
    for (std::size_t i = 0; i < needs.size(); ++i) {
      for (const Interval run : held.Along(kArrayAxes.at(i)).intervals()) {
        if (run.count > 0) needs.at(i).emplace_back(run.first, run.end());
      }
    }
    return needs;
  }

  // Of the images between a block's passes, on the host.
  [[nodiscard]] std::size_t ScratchBytes(const Part& part, int iterations) const {
    const Block block = blocks_.At(RectOf(part), iterations);
    return cpu::ScratchBytes(PlanOfBlock(*plan_, block), block.input.ShapeIn(whole_),
                             AvailableCores());
  }

  [[nodiscard]] nb::dict Message(const Part& part, int iterations) const {
    return FieldsOf(blocks_.At(RectOf(part), iterations));
  }

  [[nodiscard]] std::vector<std::string> Run(const Part& part, int iterations, const View& from,
                                             std::string_view layout, const View& to,
                                             std::string_view output_layout,
                                             std::uintptr_t stream) const {
    const ArrayView input = from.As(layout);
    const ArrayView output = to.As(output_layout);
    return RunWithoutGil(from.device(), stream, [&](const RunOptions& options) {
      const Block block = blocks_.At(RectOf(part), iterations);
      if (input.shape != block.input.ShapeIn(whole_))
        throw Error(Reason::kBadRequest, "a chunk has another shape or dtype than its array says");
      const auto plans = std::make_shared<const native::ArrayPlans>(
          std::make_shared<const Plan>(PlanOfBlock(*plan_, block)), input.shape);
      native::CallCache once;  // The next block may have these addresses, and has another plan.
      return native::RunPlans(*chain_, plans, input, output, options, once);
    });
  }

  // The tally of that part of the goal, whose samples are DHWC, packed and on the host.
  [[nodiscard]] nb::bytes Count(const Part& part, const View& samples) const {
    RequireMeasuring();
    const ArrayView array = samples.As("DHWC");
    std::string packed;
    {
      const nb::gil_scoped_release released;
      Tally tally;
      blocks_.measurement().Count({static_cast<const std::byte*>(array.data), array.shape},
                                  RectOf(part), tally);
      packed = PackedTally(tally);
    }
    return BytesOf(packed);
  }

 private:
  [[nodiscard]] Value goal() const { return GoalOf(*plan_, tables()); }
  void RequireMeasuring() const {
    if (measured()) throw Error(Reason::kBadRequest, "the chain has nothing more to measure");
  }

  std::shared_ptr<const Chain> chain_;
  Shape whole_;
  std::vector<std::string> warnings_;
  std::shared_ptr<const Plan> plan_;
  Blocks blocks_;
};

nb::bytes AddTallies(const std::vector<nb::bytes>& tallies) {
  Tally sum;
  for (const nb::bytes& tally : tallies) sum.Add(TallyOf(tally));
  return BytesOf(PackedTally(sum));
}

}  // namespace

void BindBlocks(nb::module_& module) {
  nb::class_<SharedChain>(module, "Chain")
      .def(nb::new_([](std::vector<Step> steps, Options options) {
        const nb::gil_scoped_release released;
        return SharedChain{codecs::MakeChain(std::move(steps), std::move(options))};
      }));
  nb::class_<ArrayBlocks>(module, "Blocks")
      .def(nb::init<const SharedChain&, const Lengths&, std::string_view, std::pair<int, int>,
                    const std::vector<nb::bytes>&>())
      .def_prop_ro("measured", &ArrayBlocks::measured)
      .def_prop_ro("tables", &ArrayBlocks::tables)
      .def_prop_ro("shape", &ArrayBlocks::shape)
      .def_prop_ro("dtype", &ArrayBlocks::dtype)
      .def_prop_ro("projects", &ArrayBlocks::projects)
      .def_prop_ro("nodata", &ArrayBlocks::nodata)
      .def_prop_ro("keeps_channels_apart", &ArrayBlocks::keeps_channels_apart)
      .def_prop_ro("levels", &ArrayBlocks::levels)
      .def("warnings", &ArrayBlocks::Warnings)
      .def("sources", &ArrayBlocks::Sources)
      .def("practical_iterations", &ArrayBlocks::PracticalIterations)
      .def("needs", &ArrayBlocks::Needs)
      .def("scratch_bytes", &ArrayBlocks::ScratchBytes)
      .def("message", &ArrayBlocks::Message)
      .def("run", &ArrayBlocks::Run)
      .def("count", &ArrayBlocks::Count);
  module.def("add_tallies", AddTallies);
  module.def("tally_of_one_sample", [] { return BytesOf(PackedTally({{1}, 0, 0})); });
}

}  // namespace sluice::python
