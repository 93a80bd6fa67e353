// Opens each TIFF that is named on standard input, and prints a line of what ImageJ shows of it.

import ij.IJ;
import ij.ImagePlus;
import ij.gui.Roi;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.process.ColorProcessor;
import ij.process.ImageProcessor;
import ij.process.LUT;
import java.awt.geom.Rectangle2D;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.zip.CRC32;

class OpenInImageJ {
  static long checksum(ImageProcessor plane) {
    ByteBuffer values = ByteBuffer.allocate(4 * plane.getPixelCount());
    for (int y = 0; y < plane.getHeight(); y++) {
      for (int x = 0; x < plane.getWidth(); x++) values.putFloat(plane.getPixelValue(x, y));
    }
    CRC32 sum = new CRC32();
    sum.update(values.array());
    return sum.getValue();
  }

  static String quoted(Object text) {
    return text == null ? "None" : "'" + text.toString().replace("\n", "\\n") + "'";
  }

  static List<Double> box(Roi roi) {
    Rectangle2D box = roi.getFloatPolygon().getFloatBounds();
    return List.of(box.getX(), box.getY(), box.getWidth(), box.getHeight());
  }

  static Map<String, Object> describe(ImagePlus image) {
    Calibration scale = image.getCalibration();
    List<Long> planes = new ArrayList<>();
    List<String> labels = new ArrayList<>();
    for (int slice = 1; slice <= image.getStackSize(); slice++) {
      ImageProcessor plane = image.getStack().getProcessor(slice);
      labels.add(quoted(image.getStack().getSliceLabel(slice)));
      if (plane instanceof ColorProcessor colour) {
        for (int c = 1; c <= 3; c++) planes.add(checksum(colour.getChannel(c, null)));
      } else {
        plane.setCalibrationTable(scale.getCTable());
        planes.add(checksum(plane));
      }
    }
    List<Integer> colours = new ArrayList<>();
    List<List<Double>> ranges = new ArrayList<>();
    for (LUT table : image.getLuts()) {
      colours.add(table.getRGB(255) & 0xFFFFFF);
      ranges.add(List.of(table.min, table.max));
    }
    List<Roi> rois = new ArrayList<>();
    if (image.getRoi() != null) rois.add(image.getRoi());
    if (image.getOverlay() != null) rois.addAll(Arrays.asList(image.getOverlay().toArray()));

    Map<String, Object> seen = new LinkedHashMap<>();
    seen.put("planes", planes);
    seen.put("czt", List.of(image.getNChannels(), image.getNSlices(), image.getNFrames()));
    seen.put("voxel", List.of(scale.pixelWidth, scale.pixelHeight, scale.pixelDepth));
    seen.put("unit", quoted(scale.getUnit()));
    seen.put("corner", List.of(scale.getX(0), scale.getY(0, image.getHeight())));
    seen.put("value", scale.getCValue((double) image.getProcessor().getf(0, 0)));
    seen.put("value_unit", quoted(scale.getValueUnit()));
    seen.put("colours", colours);
    seen.put("ranges", ranges);
    seen.put("labels", labels);
    seen.put("info", quoted(image.getInfoProperty()));
    seen.put("stain", quoted(image.getProp("stain")));
    seen.put("rois", rois.stream().map(OpenInImageJ::box).toList());
    return seen;
  }

  public static void main(String[] arguments) {
    for (Scanner paths = new Scanner(System.in); paths.hasNextLine(); ) {
      File file = new File(paths.nextLine());
      StringBuilder line = new StringBuilder("SEEN {");
      try {
        IJ.redirectErrorMessages(true);
        ImagePlus image = new Opener().openTiff(file.getParent() + "/", file.getName());
        describe(image).forEach((key, value) -> line.append("'" + key + "': " + value + ", "));
      } catch (RuntimeException refusal) {
        refusal.printStackTrace();
      }
      System.out.println(line + "}");
    }
    System.exit(0);
  }
}
