#include "server/pipeline/memory/admission.h"

#include <array>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

namespace sluice::server {
namespace {

// The share of its quota that a stream may take in pageable memory, rather than wait for others.
// So a trickle of small images does not queue behind another stream's flood.
constexpr std::size_t kAllowanceDivisor = 64;

// Tried in turn where a claim's own budget would make it wait. Either may be null.
using Overdrafts = std::array<std::shared_ptr<Budget>, 2>;

// One loan that a task needs.
struct Claim {
  Loan Reservation::* place;
  std::shared_ptr<Budget> budget;
  std::size_t bytes;
  Overdrafts overdrafts;
  std::shared_ptr<Budget> spare;  // Tried before those, whatever the size. May be null.
  std::optional<Budget::Ticket> ticket;
  Loan loan;
};

}  // namespace

// The budgets hold it weakly, so that a stream's memory goes the moment that the stream does.
class Admission::Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(std::vector<Claim> claims, std::shared_ptr<Budget> allowance, std::function<void()> ready)
      : claims_(std::move(claims)), allowance_(std::move(allowance)), ready_(std::move(ready)) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  ~Attempt() {
    for (const Claim& claim : claims_) {
      if (claim.ticket) claim.budget->Withdraw(*claim.ticket);
    }
  }

  // Takes the claims from `first` on. False: one waits, and another thread may already be going on.
  bool Advance(std::size_t first) {
    for (std::size_t index = first; index < claims_.size(); ++index) {
      Claim& claim = claims_[index];
      if (TryTake(claim)) continue;
      claim.ticket =
          claim.budget->Request(claim.bytes, [weak = weak_from_this(), index](Lease lease) {
            if (const auto self = weak.lock()) self->Resume(index, std::move(lease));
          });
      return false;
    }
    return true;
  }

  void Collect(Reservation& reservation) {
    for (Claim& claim : claims_) {
      if (!claim.loan.memory) throw std::bad_alloc();
      reservation.*claim.place = std::move(claim.loan);
    }
  }

 private:
  bool TryTake(Claim& claim) const {
    std::optional<Lease> memory = claim.budget->TryLend(claim.bytes);
    if (!memory && claim.spare != nullptr) memory = claim.spare->TryLend(claim.bytes);
    std::optional<Lease> allowance;
    if (!memory && claim.overdrafts[0] != nullptr) allowance = allowance_->TryLend(claim.bytes);
    for (const auto& overdraft : claim.overdrafts) {
      if (allowance && !memory && overdraft != nullptr) memory = overdraft->TryLend(claim.bytes);
    }
    if (memory) claim.loan = {std::move(*memory), std::move(allowance).value_or(Lease())};
    return memory.has_value();
  }

  void Resume(std::size_t index, Lease lease) {
    claims_[index].loan.memory = std::move(lease);
    try {
      if (claims_[index].loan.memory && !Advance(index + 1)) return;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): Collect finds a loan missing
    }
    ready_();
  }

  std::vector<Claim> claims_;
  std::shared_ptr<Budget> allowance_;
  std::function<void()> ready_;
};

Admission::Admission(const HostBudgets& host)
    : host_(host),
      quota_(Budget::Quota(host.stream_quota_bytes())),
      allowance_(Budget::Quota(quota_->capacity() / kAllowanceDivisor)) {}

bool Admission::Acquire(const Needs& needs, const DeviceBudgets* device,
                        std::function<void()> ready) {
  attempt_.reset();
  std::ignore = host_.ForPixels(needs.wherever);
  std::vector<Claim> claims;
  const auto add = [&](Loan Reservation::* place, Budget& budget, std::size_t bytes,
                       Overdrafts overdrafts = {}) {
    claims.push_back({place, budget.shared_from_this(), bytes, std::move(overdrafts)});
  };
  if (needs.file) {
    add(&Reservation::file, host_.ForFile(*needs.file), *needs.file, {host_.file_overdraft});
  }
  if (needs.quota) add(&Reservation::quota, *quota_, std::min(*needs.quota, quota_->capacity()));
  if (needs.host) {
    add(&Reservation::host, host_.ForPixels(*needs.host), *needs.host,
        {host_.large, host_.pixel_overdraft});
    // The images that fill the pool may take hours, so a stream's only image does not wait for
    // them.
    if (quota_->lent() == 0) claims.back().spare = host_.large;
  }
  if (needs.device) add(&Reservation::device, *device->pixels, *needs.device);
  if (needs.lane) add(&Reservation::lane, *device->lanes, *needs.lane, {device->lane_overdraft});

  // Held here too, as `ready` may lead another thread to replace the member.
  const auto attempt = std::make_shared<Attempt>(std::move(claims), allowance_, std::move(ready));
  attempt_ = attempt;
  return attempt->Advance(0);
}

void Admission::Collect(Reservation& reservation) {
  std::exchange(attempt_, nullptr)->Collect(reservation);
}

}  // namespace sluice::server
