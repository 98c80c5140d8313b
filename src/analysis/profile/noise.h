#pragma once

#include <cmath>
#include <cstddef>

namespace collect::analysis {

/// The sum of some samples' periods, and the sum of their squares, which estimates its variance.
struct Weight {
  double sum = 0;
  double squares = 0;

  Weight& operator+=(const Weight& other) {
    sum += other.sum;
    squares += other.squares;
    return *this;
  }
};

/// The weight of one thing in two recordings.
struct Change {
  double before = 0;
  double after = 0;
  /// The greatest difference that chance and the tolerance can explain.
  double noise = 0;

  [[nodiscard]] double difference() const { return after - before; }
  [[nodiscard]] bool is_noise() const { return std::abs(difference()) <= noise; }
};

/// Decides how far two recordings of the same behaviour can differ.
///
/// If nothing has changed, each sample is as likely to be in one recording as in the other. The
/// difference is then a sum of periods with random signs. By Hoeffding's inequality, which holds
/// for any number of samples, it exceeds z * sqrt(sum of squares) with a chance below
/// 2 * exp(-z^2 / 2). z is chosen so that these chances add up to 1% over all comparisons.
///
/// The machine's speed differs from run to run too. The rest of the profile shows by how much, so
/// each weight may also differ by a quarter of the tolerance plus the fraction by which the rest
/// has moved, up to the whole tolerance. With too little of a rest, the whole tolerance applies.
class NoiseModel {
 public:
  /// `before` and `after` are of the whole recordings. `tolerance` is a fraction.
  NoiseModel(Weight before, Weight after, std::size_t comparisons, double tolerance);

  [[nodiscard]] Change compare(Weight before, Weight after) const;

 private:
  /// The fraction by which the true weight of a part may differ between runs.
  [[nodiscard]] double drift_of(Weight before, Weight after) const;

  double whole_before_;
  double whole_after_;
  double z_;
  double tolerance_;
  /// The typical period after, divided by the one before.
  double period_ratio_ = 1;
};

}  // namespace collect::analysis
