#pragma once

#include <cstdint>

#include "codecs/jpeg/scan.h"

namespace sluice::codecs::jpeg {

// Finds the coefficients of a scan. Each lane has a segment of it, and does not know where its
// first block starts. Huffman codes synchronise themselves, so a walk from an earlier guess nearly
// always finds that. A lane that disagrees with the one before it walks again, until all agree.
struct DecodeScanJob {
  static constexpr unsigned kLanes = 512;
  static constexpr std::uint32_t kLeastSegmentBits = 1024;
  static constexpr std::uint32_t kLeadBits = 3072;
  // Flat areas repeat, and so may never synchronise. Each round then settles only one lane.
  static constexpr std::uint32_t kMostBitsInRounds = 4 << 20;

  // What a stretch of blocks adds to their count, and to each component's DC since its last
  // restart.
  struct Progress {
    std::uint32_t blocks;
    std::uint32_t dc[3];
    bool restarted;

    SLUICE_HOST_DEVICE void Dc(unsigned component, int difference) {
      SLUICE_UNROLL
      for (unsigned i = 0; i < 3; ++i) dc[i] += i == component ? difference : 0;
    }
    SLUICE_HOST_DEVICE void Ac(unsigned /*place*/, int /*value*/) {}
    SLUICE_HOST_DEVICE void Fail() {}
    SLUICE_HOST_DEVICE bool EndBlock(bool restarts) {
      ++blocks;
      if (restarts) *this = {blocks, {0, 0, 0}, true};
      return true;
    }
  };

  struct Shared {
    DecodingTable tables[4];
    ScanPlace starts[kLanes];
    ScanPlace wanted[kLanes];
    ScanPlace ends[kLanes];
    Progress progress[kLanes];
  };

  Scan scan;
  const ScanCodes* codes;
  std::uint32_t blocks_in_interval;
  std::int16_t* coefficients;  // For each block of the scan, in zigzag order.
  std::uint32_t* doubt;

  [[nodiscard]] static unsigned teams() { return 1; }

  struct Writer {
    SLUICE_HOST_DEVICE void Dc(unsigned component, int difference) {
      done.Dc(component, difference);
      const int dc = static_cast<int>(component == 0 ? done.dc[0]
                                                     : (component == 1 ? done.dc[1] : done.dc[2]));
      sound &= dc == static_cast<std::int16_t>(dc);
      Ac(0, dc);
    }
    SLUICE_HOST_DEVICE void Ac(unsigned place, int value) const {
      coefficients[done.blocks * kBlockLength + place] = static_cast<std::int16_t>(value);
    }
    SLUICE_HOST_DEVICE void Fail() { sound = false; }
    SLUICE_HOST_DEVICE bool EndBlock(bool restarts) {
      done.EndBlock(restarts);
      if (done.blocks == all_blocks) return false;
      sound &= restarts == (done.blocks == next_restart);
      if (restarts) next_restart += blocks_in_interval;
      return true;
    }

    Progress done;
    std::int16_t* coefficients;
    std::uint32_t all_blocks;
    std::uint32_t blocks_in_interval;
    std::uint32_t next_restart;
    bool sound = true;
  };

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    for (unsigned i = 0; i < 4; ++i) shared.tables[i].Build(team, (*codes)[i]);
    struct alignas(16) Zeros {
      std::int16_t values[8];
    };
    team.For(scan.layout.all_blocks() * (kBlockLength / 8),
             [&](unsigned i) { reinterpret_cast<Zeros*>(coefficients)[i] = {}; });
    if (Synchronise(team, shared) && Write(team, shared)) return;
    team.One([&] { SetBits(*doubt, 1); });
  }

  [[nodiscard]] SLUICE_HOST_DEVICE std::uint32_t bits() const {
    return scan.interval_ends[scan.intervals - 1];
  }
  [[nodiscard]] SLUICE_HOST_DEVICE std::uint32_t StartOf(unsigned lane) const {
    const std::uint32_t share = bits() / kLanes + 1;
    return Lesser(lane * (share > kLeastSegmentBits ? share : +kLeastSegmentBits), bits());
  }

  SLUICE_HOST_DEVICE bool Synchronise(const Team<kLanes>& team, Shared& shared) const {
    team.Each([&](unsigned lane) {
      const std::uint32_t start = StartOf(lane);
      Progress ignored{};
      shared.wanted[lane] = {start, 0};
      if (start < bits()) {
        shared.wanted[lane] =
            scan.Walk(shared.tables, {start - Lesser(start, +kLeadBits), 0}, start, ignored);
      }
      shared.starts[lane] = {~0U, 0};
    });
    for (std::uint32_t rounds = 4 + kMostBitsInRounds / StartOf(1); rounds > 0; --rounds) {
      team.Each([&](unsigned lane) {
        if (shared.starts[lane] == shared.wanted[lane]) return;
        Progress progress{};
        shared.starts[lane] = shared.wanted[lane];
        shared.ends[lane] =
            scan.Walk(shared.tables, shared.starts[lane], StartOf(lane + 1), progress);
        shared.progress[lane] = progress;
      });
      const bool agreed = team.All([&](unsigned lane) {
        if (lane > 0 && StartOf(lane) < bits()) shared.wanted[lane] = shared.ends[lane - 1];
        return shared.starts[lane] == shared.wanted[lane];
      });
      if (agreed) return true;
    }
    return false;
  }

  SLUICE_HOST_DEVICE bool Write(const Team<kLanes>& team, Shared& shared) const {
    const std::uint32_t all_blocks = scan.layout.all_blocks();
    const std::uint32_t found =
        team.Sum([&](unsigned lane) { return shared.progress[lane].blocks; });
    if (found < all_blocks) return false;
    team.One([&] {
      Progress sum{};
      for (Progress& own : shared.progress) {
        const Progress before = sum;
        sum.blocks += own.blocks;
        for (unsigned i = 0; i < 3; ++i) sum.dc[i] = own.dc[i] + (own.restarted ? 0 : sum.dc[i]);
        own = before;
      }
    });
    return team.All([&](unsigned lane) {
      const Progress before = shared.progress[lane];
      if (before.blocks >= all_blocks) return true;
      Writer writer{before, coefficients, all_blocks, blocks_in_interval,
                    (before.blocks / blocks_in_interval + 1) * blocks_in_interval};
      const ScanPlace end =
          scan.Walk(shared.tables, shared.starts[lane], StartOf(lane + 1), writer);
      return writer.sound &&
             (writer.done.blocks < all_blocks || (bits() - end.bit) / 8 <= kMaxScanPadding);
    });
  }
};

}  // namespace sluice::codecs::jpeg
