#pragma once

#include <jxl/cms.h>
#include <jxl/decode.h>
#include <jxl/encode.h>

#include <atomic>
#include <cstddef>
#include <exception>

#include "codecs/codecs.h"
#include "common/base/shared_library.h"

namespace sluice::codecs {

struct JxlLibrary : SharedLibrary {
  JxlLibrary() : SharedLibrary(SLUICE_SONAME_JXL, Reason::kInternal) {}

  SLUICE_IMPORT(JxlColorEncodingSetToSRGB);
  SLUICE_IMPORT(JxlDecoderCloseInput);
  SLUICE_IMPORT(JxlDecoderCreate);
  SLUICE_IMPORT(JxlDecoderDestroy);
  SLUICE_IMPORT(JxlDecoderGetBasicInfo);
  SLUICE_IMPORT(JxlDecoderGetBoxType);
  SLUICE_IMPORT(JxlDecoderGetColorAsEncodedProfile);
  SLUICE_IMPORT(JxlDecoderGetColorAsICCProfile);
  SLUICE_IMPORT(JxlDecoderGetExtraChannelInfo);
  SLUICE_IMPORT(JxlDecoderGetFrameHeader);
  SLUICE_IMPORT(JxlDecoderGetICCProfileSize);
  SLUICE_IMPORT(JxlDecoderProcessInput);
  SLUICE_IMPORT(JxlDecoderReleaseBoxBuffer);
  SLUICE_IMPORT(JxlDecoderSetBoxBuffer);
  SLUICE_IMPORT(JxlDecoderSetCms);
  SLUICE_IMPORT(JxlDecoderSetDecompressBoxes);
  SLUICE_IMPORT(JxlDecoderSetImageOutBuffer);
  SLUICE_IMPORT(JxlDecoderSetInput);
  SLUICE_IMPORT(JxlDecoderSetKeepOrientation);
  SLUICE_IMPORT(JxlDecoderSetOutputColorProfile);
  SLUICE_IMPORT(JxlDecoderSetParallelRunner);
  SLUICE_IMPORT(JxlDecoderSetUnpremultiplyAlpha);
  SLUICE_IMPORT(JxlDecoderSubscribeEvents);
  SLUICE_IMPORT(JxlEncoderAddBox);
  SLUICE_IMPORT(JxlEncoderAddImageFrame);
  SLUICE_IMPORT(JxlEncoderCloseInput);
  SLUICE_IMPORT(JxlEncoderCreate);
  SLUICE_IMPORT(JxlEncoderDestroy);
  SLUICE_IMPORT(JxlEncoderDistanceFromQuality);
  SLUICE_IMPORT(JxlEncoderFrameSettingsCreate);
  SLUICE_IMPORT(JxlEncoderFrameSettingsSetOption);
  SLUICE_IMPORT(JxlEncoderGetError);
  SLUICE_IMPORT(JxlEncoderInitBasicInfo);
  SLUICE_IMPORT(JxlEncoderInitFrameHeader);
  SLUICE_IMPORT(JxlEncoderProcessOutput);
  SLUICE_IMPORT(JxlEncoderSetBasicInfo);
  SLUICE_IMPORT(JxlEncoderSetColorEncoding);
  SLUICE_IMPORT(JxlEncoderSetExtraChannelDistance);
  SLUICE_IMPORT(JxlEncoderSetFrameDistance);
  SLUICE_IMPORT(JxlEncoderSetFrameHeader);
  SLUICE_IMPORT(JxlEncoderSetFrameLossless);
  SLUICE_IMPORT(JxlEncoderSetICCProfile);
  SLUICE_IMPORT(JxlEncoderSetParallelRunner);
  SLUICE_IMPORT(JxlEncoderUseBoxes);
  SLUICE_IMPORT(JxlEncoderUseContainer);
  SLUICE_IMPORT(JxlGetDefaultCms);
};

const JxlLibrary& Jxl();

JxlPixelFormat JxlFormatOf(const Shape& shape);

// Runs libjxl's parallel work on the threads that a Control lends, which it borrows.
class JxlRunner {
 public:
  explicit JxlRunner(const Control& control) : control_(control) {}

  // A JxlParallelRunner, whose first argument is this object.
  static JxlParallelRetCode Run(void* self, void* work, JxlParallelRunInit start,
                                JxlParallelRunFunction run, std::uint32_t first, std::uint32_t end);
  // Throws what made it fail a run, such as the image's cancellation.
  void Rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const Control& control_;
  std::exception_ptr failure_;
};

// Refuses libjxl memory past a limit, as a small picture may be made of vast frames.
class JxlAllowance : public JxlMemoryManager {
 public:
  explicit JxlAllowance(std::size_t bytes);

  [[nodiscard]] bool exceeded() const { return exceeded_; }

 private:
  std::size_t limit_;
  std::atomic<std::size_t> held_ = 0;
  std::atomic<bool> exceeded_ = false;
};

}  // namespace sluice::codecs
