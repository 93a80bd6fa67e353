#include "proto/block.h"

#include <format>

#include "common/blocks/block.h"
#include "proto/convert.h"

namespace sluice::wire {
namespace {

void CheckBlock(bool sound, std::string_view part) {
  if (!sound) throw Error(Reason::kBadRequest, std::format("the block's {} is not valid", part));
}

void FillSelection(const Selection& selection, v1::Selection& proto) {
  proto.set_first(selection.first);
  proto.set_count(selection.count);
  proto.set_seam(selection.seam);
  proto.set_gap(selection.gap);
}

Selections SelectionsFrom(const google::protobuf::RepeatedPtrField<v1::Selection>& protos,
                          std::string_view name) {
  CheckBlock(protos.size() == 3, name);
  const auto held = [&](std::uint32_t value) {
    CheckBlock(value <= Block::kLongestSide, name);
    return static_cast<int>(value);
  };
  Selections all{};
  std::ranges::transform(protos, all.begin(), [&](const v1::Selection& proto) {
    return Selection{held(proto.first()), held(proto.count()), held(proto.seam()),
                     held(proto.gap())};
  });
  return all;
}

void FillKind(const ImageKind& kind, v1::ImageKind& proto) {
  const ChannelLayout layout = kind.layout.value_or(ChannelLayout::Usual(kind.channels));
  proto.set_colours(layout.colours);
  proto.set_has_alpha(layout.alpha);
  proto.set_weighs_by_alpha(kind.alpha);
  proto.set_alpha_is_mask(layout.mask);
  proto.set_premultiplied(kind.premultiplied);
  proto.set_known_extras(layout.known_extras);
  proto.set_orientation(kind.orientation);
  if (kind.nodata) proto.set_nodata(*kind.nodata);
  proto.set_names_nodata(kind.names_nodata);
  proto.set_maximum(kind.maximum);
  proto.set_stack_channel(kind.stack_channel);
  proto.set_stack_channels(kind.stack_channels);
  proto.set_output_type(static_cast<v1::SampleType>(kind.output_type));
}

ImageKind KindFrom(const v1::ImageKind& proto, const Shape& whole) {
  const std::uint32_t colours = proto.colours();
  CheckBlock((colours == 1 || colours == 3 || colours == 4) &&
                 std::cmp_less_equal(colours + (proto.has_alpha() ? 1 : 0), whole.channels),
             "number of colours");
  CheckBlock(proto.has_alpha() || (!proto.weighs_by_alpha() && !proto.alpha_is_mask()), "alpha");
  CheckBlock(proto.orientation() >= 1 && proto.orientation() <= 8, "orientation");
  CheckBlock(proto.maximum() <= 65535, "maximum");
  CheckBlock(proto.stack_channels() >= 1 && proto.stack_channels() <= Block::kLongestSide &&
                 proto.stack_channel() >= kNoChannel &&
                 std::cmp_less(proto.stack_channel(), proto.stack_channels()),
             "channel in its stack");
  CheckBlock(proto.output_type() != 0 && v1::SampleType_IsValid(proto.output_type()),
             "output type");
  return {.type = whole.type,
          .channels = whole.channels,
          .alpha = proto.weighs_by_alpha(),
          .output_type = static_cast<SampleType>(proto.output_type()),
          .orientation = static_cast<int>(proto.orientation()),
          .nodata = proto.has_nodata() ? std::optional(proto.nodata()) : std::nullopt,
          .names_nodata = proto.names_nodata(),
          .layout = ChannelLayout{static_cast<int>(colours), proto.has_alpha(),
                                  proto.known_extras(), proto.alpha_is_mask()},
          .maximum = static_cast<int>(proto.maximum()),
          .premultiplied = proto.premultiplied(),
          .stack_channel = proto.stack_channel(),
          .stack_channels = static_cast<int>(proto.stack_channels())};
}

}  // namespace

v1::Block ToProto(const Block& block) {
  v1::Block proto;
  FillKind(block.kind, *proto.mutable_kind());
  proto.set_profile(block.profile);
  *proto.mutable_whole() = ToProto(block.whole);
  for (const Axis axis : kAxes) {
    FillSelection(Selection{}.With(block.part.Along(axis)), *proto.add_part());
    FillSelection(block.input.Along(axis), *proto.add_input());
  }
  proto.set_iterations(block.iterations);
  for (const std::vector<float>& table : block.tables)
    proto.add_tables()->mutable_values()->Assign(table.begin(), table.end());
  return proto;
}

std::shared_ptr<const Block> BlockFromRequest(const v1::Block& proto) {
  const Shape whole = ShapeFromRequest(proto.whole());
  CheckSides(whole.slice());
  CheckBlock(proto.iterations() <= Block::kLongestSide, "number of iterations");
  Block block{.kind = KindFrom(proto.kind(), whole),
              .profile = proto.profile(),
              .whole = whole,
              .input = SelectionsFrom(proto.input(), "input"),
              .iterations = static_cast<int>(proto.iterations())};
  const Selections part = SelectionsFrom(proto.part(), "part");
  for (const Axis axis : kAxes) {
    CheckBlock(part.Along(axis).gap == 0, "part");
    block.part = block.part.With(axis, {part.Along(axis).first, part.Along(axis).count});
  }
  for (const v1::Table& table : proto.tables())
    block.tables.emplace_back(table.values().begin(), table.values().end());
  return std::make_shared<Block>(std::move(block));
}

}  // namespace sluice::wire
