#pragma once

#include <vector>

#include "codecs/metadata/photo_change.h"
#include "codecs/metadata/xmp_packet.h"
#include "codecs/support/warnings.h"

// The XMP structures that place things in a picture, or the picture in a scene.
namespace sluice::codecs {

// The properties that one row of the table in xmp.cpp has found, of which there is at least one.
struct XmpEdit {
  XmpPacket& packet;
  const std::vector<XmpNode*>& properties;
  const PhotoChange& change;
  Warnings& warnings;
};

// Each of these brings its properties up to date, or returns false where they must be dropped.

// Faces and other regions: those of the Metadata Working Group, ACDSee, Microsoft and the IPTC.
bool FollowMwgRegions(const XmpEdit& edit);
bool FollowAcdseeRegions(const XmpEdit& edit);
bool FollowMicrosoftRegions(const XmpEdit& edit);
bool FollowIptcRegions(const XmpEdit& edit);
// The picture's place in a whole panorama, by Google's Photo Sphere properties.
bool FollowPanorama(const XmpEdit& edit);
// Its place on the sky, by the Astronomy Visualization Metadata.
bool FollowSkyCoordinates(const XmpEdit& edit);

}  // namespace sluice::codecs
