#pragma once

#include "kernels/cuda/batch.h"

// What each form of a correlation takes, in picoseconds for a sample. The figures are fitted to the
// H100's times in docs/kernels.md.
namespace sluice::cuda::cost {

double Bytes(const PassBatch& batch);
double Tma(const PassBatch& batch);
double Column(const PassBatch& batch);
double Unrolled(const PassBatch& batch);
double General(const PassBatch& batch);
double SeparableInOneLaunch(const PassBatch& batch);
double SeparableInTwoLaunches(const PassBatch& batch);
double RunningSum(const PassBatch& batch);
double Fft(const PassBatch& batch);

}  // namespace sluice::cuda::cost
