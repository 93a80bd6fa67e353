#pragma once

#include <array>
#include <memory>

#include "common/base/host_device.h"
#include "common/plan/colour_transform.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Takes a pixel's colours through a ColourTransform. The channels after them are copied.
struct Recolour {
  struct Settings {
    int from = 3;  // Colours.
    int to = 3;
    float range = 1;
    float premultiplied_by = 0;  // The top of alpha's range, where the colours are times alpha.
    bool from_linear = false;    // The input is in linear light, and not as it is stored.
    bool to_linear = false;
    // Where the two are the same, only the light changes.
    ColourTransform::Space source = ColourTransform::Space::kSource;
    ColourTransform::Space target = ColourTransform::Space::kTarget;

    bool operator==(const Settings&) const = default;
  };

  struct Writer : Settings {
    bool plain_ink;
    std::array<float, 9> matrix;
    const float* curves_before;  // Each of these three may be null.
    const float* grid;
    const float* curves_after;

    template <class Pixel>
    SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
      const float cover =
          premultiplied_by != 0 ? pixel.In(pixel.channels - 1) / premultiplied_by : 1;
      const float top = range * (cover > 0 ? cover : 1);
      const float share = 1 / top;
      float in[4] = {};
      float out[4] = {};
      for (int c = 0; c < 4; ++c) in[c] = c < from ? pixel.In(c) * share : in[0];
      for (int c = 0; c < 3; ++c) {
        if (plain_ink) in[c] = (1 - in[c]) * (1 - in[3]);
        if (curves_before != nullptr)
          in[c] = Curve::At(curves_before + c * Curve::kFloats, from_linear, in[c]);
      }
      if (grid != nullptr) {
        Interpolate(in, out);
      } else {
        for (int c = 0; c < 3; ++c) {
          out[c] = matrix[3 * c] * in[0] + matrix[3 * c + 1] * in[1] + matrix[3 * c + 2] * in[2];
        }
      }
      for (int c = 0; c < 4; ++c) {
        if (c >= to) continue;
        if (curves_after != nullptr)
          out[c] = Curve::At(curves_after + c * Curve::kFloats, !to_linear, out[c]);
        pixel.Out(c, out[c] * top);
      }
      for (int c = from; c < pixel.channels; ++c) pixel.Out(c - from + to, pixel.In(c));
    }

    // As lcms2 does: in a tetrahedron for the last three colours, and along a line for any before.
    SLUICE_HOST_DEVICE void Interpolate(const float (&in)[4], float (&out)[4]) const {
      struct Along {
        float part;
        int step;
      };
      const int axes = plain_ink ? 3 : from;
      const int side = ColourTransform::GridSide(axes);
      const float* corner = grid;
      const auto along = [&](float value, int step) -> Along {
        const float place =
            (value > 0 ? (value < 1 ? value : 1) : 0) * static_cast<float>(side - 1);
        const int node = static_cast<int>(place) - (value >= 1 ? 1 : 0);
        corner += node * step;
        return {IsNaN(value) ? value : place - static_cast<float>(node), step};
      };
      Along line{0, 0};
      Along path[3] = {line, line, line};
      if (axes != 3) line = along(in[0], axes == 1 ? to : to * side * side * side);
      for (int i = 2, step = to; i >= 0 && axes > 1; --i, step *= side) {
        path[i] = along(axes == 4 ? in[i + 1] : in[i], step);
      }
      const auto order = [](Along& first, Along& second) {
        const Along was = first;
        if (was.part >= second.part) return;
        first = second;
        second = was;
      };
      order(path[0], path[1]);
      order(path[1], path[2]);
      order(path[0], path[1]);
      float before = 1;
      for (int i = 0; i < 4; ++i) {
        const Along next = i < 3 ? path[i] : Along{0, 0};
        for (int c = 0; c < 4; ++c) {
          if (c >= to) continue;
          out[c] +=
              (before - next.part) * (corner[c] + line.part * (corner[c + line.step] - corner[c]));
        }
        before = next.part;
        corner += next.step;
      }
    }
  };

  Settings settings;
  std::shared_ptr<const ColourTransform> transform;

  static constexpr bool kPerPixel = true;
  template <class Place>
  [[nodiscard]] Writer Placed(const Place& place) const {
    const ColourTransform& way =
        settings.source == settings.target ? *ColourTransform::Srgb() : *transform;
    const bool by_grid = way.grid != nullptr;
    // A matrix works in linear light, and a grid on stored values.
    const auto curves = [&](bool needed, ColourTransform::Space space, bool from_linear) {
      return needed ? place(*transform->curves) + ColourTransform::FirstCurve(space, from_linear)
                    : nullptr;
    };
    return {settings,
            settings.from == 4 && way.plain_ink,
            way.matrix,
            curves(settings.from_linear == by_grid, settings.source, settings.from_linear),
            by_grid ? place(*way.grid) : nullptr,
            curves(settings.to_linear == by_grid, settings.target, !settings.to_linear)};
  }
  static constexpr std::size_t shared_bytes() { return ColourTransform::kMostBytes; }

  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  [[nodiscard]] Channels OutputChannels(const Channels& input) const {
    const int count = input.count - settings.from + settings.to;
    return {count, input.layout.WithColours(settings.to, count)};
  }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {64 * CountSamples(output)};
  }

  bool operator==(const Recolour&) const = default;
};

}  // namespace sluice
