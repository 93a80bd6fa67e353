#pragma once

#include <avif/avif.h>

#include "common/base/shared_library.h"

namespace sluice::codecs {

struct AvifLibrary : SharedLibrary {
  AvifLibrary() : SharedLibrary(SLUICE_SONAME_AVIF, Reason::kInternal) {}

  SLUICE_IMPORT(avifCropRectFromCleanApertureBox);
  SLUICE_IMPORT(avifDecoderCreate);
  SLUICE_IMPORT(avifDecoderDestroy);
  SLUICE_IMPORT(avifDecoderNextImage);
  SLUICE_IMPORT(avifDecoderParse);
  SLUICE_IMPORT(avifDecoderSetIOMemory);
  SLUICE_IMPORT(avifEncoderAddImage);
  SLUICE_IMPORT(avifEncoderCreate);
  SLUICE_IMPORT(avifEncoderDestroy);
  SLUICE_IMPORT(avifEncoderFinish);
  SLUICE_IMPORT(avifImageCreate);
  SLUICE_IMPORT(avifImageDestroy);
  SLUICE_IMPORT(avifImageRGBToYUV);
  SLUICE_IMPORT(avifImageSetMetadataExif);
  SLUICE_IMPORT(avifImageSetMetadataXMP);
  SLUICE_IMPORT(avifImageSetProfileICC);
  SLUICE_IMPORT(avifImageYUVToRGB);
  SLUICE_IMPORT(avifRGBImageSetDefaults);
  SLUICE_IMPORT(avifRWDataFree);
  SLUICE_IMPORT(avifResultToString);
};

inline const AvifLibrary& Avif() {
  static const AvifLibrary library;
  return library;
}

// libavif's view of u8 or u16 pixels, whose samples fill their type's range.
inline avifRGBImage AsAvifPixels(const avifImage& image, ImageView pixels) {
  constexpr avifRGBFormat kFormats[] = {AVIF_RGB_FORMAT_GRAY, AVIF_RGB_FORMAT_GRAYA,
                                        AVIF_RGB_FORMAT_RGB, AVIF_RGB_FORMAT_RGBA};
  avifRGBImage view;
  Avif().avifRGBImageSetDefaults(&view, &image);
  view.depth = 8 * SampleBytes(pixels.shape.type);
  view.format = kFormats[pixels.shape.channels - 1];
  view.pixels = reinterpret_cast<std::uint8_t*>(pixels.data);
  view.rowBytes = pixels.shape.row_bytes();
  return view;
}

}  // namespace sluice::codecs
