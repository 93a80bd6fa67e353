#include "common/plan/kernel.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace sluice {
namespace {

using testing::ElementsAre;

TEST(Kernel, FactorsOfAnyProductGiveBackItsTaps) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::uniform_int_distribution<int> side(1, 12);
  std::uniform_real_distribution<float> weight(-4, 4);
  const auto factor = [&] {
    std::vector<float> taps(side(random));
    for (float& tap : taps) tap = side(random) == 1 ? 0 : weight(random);
    return taps;
  };
  for (int round = 0; round < 500; ++round) {
    const Kernel product(factor(), factor());
    Kernel kernel(Taps{product.width(), product.height(), product.Dense()});
    if (round % 2 == 1) kernel.Flip();
    if (round % 3 == 1 && kernel.Sum() != 0) kernel.Normalize();
    ASSERT_TRUE(kernel.separable()) << "round " << round;
    const std::vector<float> taps = kernel.Dense();
    for (int i = 0; i < std::ssize(taps); ++i) {
      ASSERT_NEAR(kernel.column()[i / kernel.width()] * kernel.row()[i % kernel.width()], taps[i],
                  1e-6 * std::abs(taps[i]))
          << "round " << round;
    }
  }
}

TEST(Kernel, NearlyRankOneIsNotSeparable) {
  EXPECT_FALSE(Kernel(Taps{2, 2, {1, 2, 2, 4.0001F}}).separable());
  EXPECT_FALSE(Kernel(Taps{2, 2, {1, 1e-6F, 1e-6F, 0}}).separable());
}

TEST(Kernel, ZerosHaveFactorsOfZero) {
  const Kernel kernel(Taps{2, 1, {0, 0}});
  ASSERT_TRUE(kernel.separable());
  EXPECT_EQ(kernel.column()[0], 0);
}

TEST(Kernel, EachFactorTakesItsPartOfTheAnchor) {
  Kernel kernel({1, 2, 3}, {4, -5});
  kernel.SetAnchor(2, 1);
  EXPECT_THAT(kernel.RowFactor().Dense(), ElementsAre(1, 2, 3));
  EXPECT_THAT(kernel.ColumnFactor().Dense(), ElementsAre(4, -5));
  EXPECT_EQ(kernel.RowFactor().anchor_x(), 2);
  EXPECT_EQ(kernel.RowFactor().anchor_y(), 0);
  EXPECT_EQ(kernel.ColumnFactor().anchor_x(), 0);
  EXPECT_EQ(kernel.ColumnFactor().anchor_y(), 1);
  EXPECT_EQ(kernel.Sum(), -6);
  EXPECT_EQ(kernel.AbsoluteSum(), 54);
}

}  // namespace
}  // namespace sluice
