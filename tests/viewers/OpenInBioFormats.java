// Opens each TIFF that is named on standard input, and prints a line of what Bio-Formats shows of
// it.

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.zip.CRC32;
import loci.common.DebugTools;
import loci.formats.ChannelSeparator;
import loci.formats.FormatTools;
import loci.formats.IFormatReader;
import loci.formats.MetadataTools;
import loci.formats.meta.IMetadata;
import ome.units.UNITS;
import ome.units.quantity.Length;

class OpenInBioFormats {
  static long checksum(IFormatReader reader, int plane) throws Exception {
    ByteBuffer stored = ByteBuffer.wrap(reader.openBytes(plane));
    if (reader.isLittleEndian()) stored.order(ByteOrder.LITTLE_ENDIAN);
    ByteBuffer values = ByteBuffer.allocate(4 * reader.getSizeX() * reader.getSizeY());
    while (values.hasRemaining()) {
      values.putFloat(
          switch (reader.getPixelType()) {
            case FormatTools.UINT8 -> stored.get() & 0xFF;
            case FormatTools.UINT16 -> stored.getShort() & 0xFFFF;
            case FormatTools.INT16 -> stored.getShort();
            case FormatTools.INT32 -> stored.getInt();
            case FormatTools.UINT32 -> Integer.toUnsignedLong(stored.getInt());
            case FormatTools.DOUBLE -> (float) stored.getDouble();
            default -> stored.getFloat();
          });
    }
    CRC32 sum = new CRC32();
    sum.update(values.array());
    return sum.getValue();
  }

  static double micrometres(Length length) {
    return length == null ? 0 : length.value(UNITS.MICROMETER).doubleValue();
  }

  static Map<String, Object> describe(IFormatReader reader, String path) throws Exception {
    IMetadata about = MetadataTools.createOMEXMLMetadata();
    reader.setMetadataStore(about);
    reader.setId(path);
    Map<String, Object> seen = new LinkedHashMap<>();
    seen.put("czt", List.of(reader.getSizeC(), reader.getSizeZ(), reader.getSizeT()));
    seen.put(
        "voxel",
        List.of(
            micrometres(about.getPixelsPhysicalSizeX(0)),
            micrometres(about.getPixelsPhysicalSizeY(0)),
            micrometres(about.getPixelsPhysicalSizeZ(0))));
    List<String> files = new ArrayList<>();
    for (String file : reader.getUsedFiles()) files.add("'" + new File(file).getName() + "'");
    seen.put("files", files);
    List<Long> planes = new ArrayList<>();
    for (int series = 0; series < reader.getSeriesCount(); series++) {
      reader.setSeries(series);
      for (int i = 0; i < reader.getImageCount(); i++) planes.add(checksum(reader, i));
    }
    seen.put("planes", planes);
    return seen;
  }

  public static void main(String[] arguments) throws Exception {
    DebugTools.setRootLevel("OFF");
    IFormatReader reader = new ChannelSeparator();
    for (Scanner paths = new Scanner(System.in); paths.hasNextLine(); ) {
      StringBuilder line = new StringBuilder("SEEN {");
      try {
        describe(reader, paths.nextLine())
            .forEach((key, value) -> line.append("'" + key + "': " + value + ", "));
      } catch (Exception refusal) {
        refusal.printStackTrace();
      }
      reader.close();
      System.out.println(line + "}");
    }
  }
}
