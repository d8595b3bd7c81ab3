import java.io.*;
import java.lang.reflect.Proxy;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.protocol.datatransfer.*;
import org.apache.hadoop.hdfs.protocol.proto.AclProtos.FsPermissionProto;
import org.apache.hadoop.hdfs.protocol.proto.ClientNamenodeProtocolProtos.*;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.*;
import org.apache.hadoop.hdfs.protocol.proto.HdfsProtos.*;
import org.apache.hadoop.hdfs.protocolPB.*;
import org.apache.hadoop.ipc.*;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.thirdparty.protobuf.*;
import org.apache.hadoop.util.DataChecksum;

/**
 * Serves a local folder as a read-only HDFS. The RPC server, messages and checksums are Hadoop's own, from the client
 * jars; the NameNode's answers and the DataNode are stand-ins. Only the user etl may read.
 *
 * <p>Usage: java StandInHdfs.java FOLDER PORT
 */
public class StandInHdfs {
    static final int BLOCK_BYTES = 3 << 20, PACKET_BYTES = 64 << 10, CHUNK_BYTES = 512, PAGE = 2;
    /** The DataNode hangs up on any later block of a file with this name. */
    static final String LOST = "lost-blocks";

    record Block(Path file, long start) {}

    static final List<Block> blocks = new CopyOnWriteArrayList<>();
    static Path root;
    static ServerSocket dataNode;

    public static void main(String[] arguments) throws Exception {
        root = Path.of(arguments[0]);
        dataNode = new ServerSocket(0, 100, InetAddress.getByName("127.0.0.1"));
        var conf = new Configuration();
        RPC.setProtocolEngine(conf, ClientNamenodeProtocolPB.class, ProtobufRpcEngine2.class);
        var nameNode = (ClientNamenodeProtocol.BlockingInterface) Proxy.newProxyInstance(
                StandInHdfs.class.getClassLoader(),
                new Class<?>[] {ClientNamenodeProtocol.BlockingInterface.class},
                (self, method, values) -> {
                    try {
                        return answer(values[1]);
                    } catch (IOException error) {
                        throw new ServiceException(error);
                    }
                });
        new RPC.Builder(conf).setProtocol(ClientNamenodeProtocolPB.class)
                .setInstance(ClientNamenodeProtocol.newReflectiveBlockingService(nameNode))
                .setBindAddress("127.0.0.1").setPort(Integer.parseInt(arguments[1])).build().start();
        while (true) {
            Socket connection = dataNode.accept();
            new Thread(() -> sendBlocks(connection)).start();
        }
    }

    static Message answer(Object request) throws IOException {
        if (!Server.getRemoteUser().getUserName().equals("etl")) {
            throw new AccessControlException("Permission denied: user=" + Server.getRemoteUser().getUserName());
        }
        if (request instanceof GetFileInfoRequestProto info) {
            var reply = GetFileInfoResponseProto.newBuilder();
            Path path = local(info.getSrc());
            return (Files.exists(path) ? reply.setFs(status(path, "")) : reply).build();
        }
        if (request instanceof GetListingRequestProto listing) {
            var reply = GetListingResponseProto.newBuilder();
            Path folder = local(listing.getSrc());
            return (Files.exists(folder) ? reply.setDirList(page(folder, listing.getStartAfter().toStringUtf8())) : reply).build();
        }
        if (request instanceof GetBlockLocationsRequestProto file) {
            return GetBlockLocationsResponseProto.newBuilder().setLocations(locate(local(file.getSrc()))).build();
        }
        if (request instanceof GetServerDefaultsRequestProto) {
            var defaults = FsServerDefaultsProto.newBuilder().setBlockSize(BLOCK_BYTES).setBytesPerChecksum(CHUNK_BYTES)
                    .setWritePacketSize(PACKET_BYTES).setReplication(1).setFileBufferSize(4096);
            return GetServerDefaultsResponseProto.newBuilder().setServerDefaults(defaults).build();
        }
        if (request instanceof MsyncRequestProto) {
            return MsyncResponseProto.getDefaultInstance();
        }
        throw new IOException("the stand-in does not answer " + request.getClass().getSimpleName());
    }

    static Path local(String path) {
        return Path.of(root + path);
    }

    static HdfsFileStatusProto status(Path path, String name) throws IOException {
        boolean isFolder = Files.isDirectory(path);
        return HdfsFileStatusProto.newBuilder()
                .setFileType(isFolder ? HdfsFileStatusProto.FileType.IS_DIR : HdfsFileStatusProto.FileType.IS_FILE)
                .setPath(ByteString.copyFromUtf8(name)).setLength(isFolder ? 0 : Files.size(path))
                .setPermission(FsPermissionProto.newBuilder().setPerm(0770)).setOwner("etl").setGroup("spark")
                .setModificationTime(Files.getLastModifiedTime(path).toMillis()).setAccessTime(0).build();
    }

    static DirectoryListingProto page(Path folder, String after) throws IOException {
        var names = Arrays.stream(folder.toFile().list()).filter(name -> name.compareTo(after) > 0).sorted().toList();
        var page = DirectoryListingProto.newBuilder().setRemainingEntries(Math.max(0, names.size() - PAGE));
        for (String name : names.subList(0, Math.min(PAGE, names.size()))) {
            page.addPartialListing(status(folder.resolve(name), name));
        }
        return page.build();
    }

    static synchronized LocatedBlocksProto locate(Path file) throws IOException {
        long size = Files.size(file);
        var id = DatanodeIDProto.newBuilder().setIpAddr("127.0.0.1").setHostName("localhost").setDatanodeUuid("one")
                .setXferPort(dataNode.getLocalPort()).setInfoPort(0).setIpcPort(0);
        var located = LocatedBlocksProto.newBuilder().setFileLength(size).setUnderConstruction(false).setIsLastBlockComplete(true);
        for (long start = 0; start < size; start += BLOCK_BYTES) {
            var block = ExtendedBlockProto.newBuilder().setPoolId("pool").setBlockId(blocks.size()).setGenerationStamp(1)
                    .setNumBytes(Math.min(BLOCK_BYTES, size - start));
            blocks.add(new Block(file, start));
            located.addBlocks(LocatedBlockProto.newBuilder().setB(block).setOffset(start).setCorrupt(false)
                    .addLocs(DatanodeInfoProto.newBuilder().setId(id)).addIsCached(false)
                    .addStorageTypes(StorageTypeProto.DISK).addStorageIDs("disk")
                    .setBlockToken(PBHelperClient.convert(new Token<>())));
        }
        return located.build();
    }

    static void sendBlocks(Socket connection) {
        try (connection) {
            var in = new DataInputStream(new BufferedInputStream(connection.getInputStream()));
            var out = new DataOutputStream(new BufferedOutputStream(connection.getOutputStream()));
            while (in.readShort() == DataTransferProtocol.DATA_TRANSFER_VERSION && Op.read(in) == Op.READ_BLOCK) {
                var read = OpReadBlockProto.parseDelimitedFrom(in);
                var wanted = read.getHeader().getBaseHeader().getBlock();
                Block block = blocks.get((int) wanted.getBlockId());
                if (block.file.endsWith(LOST) && block.start > 0) {
                    return;
                }
                long end = (read.getOffset() + read.getLen() + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES;
                send(block, read.getOffset() / CHUNK_BYTES * CHUNK_BYTES, Math.min(end, wanted.getNumBytes()), out);
                ClientReadStatusProto.parseDelimitedFrom(in);
            }
        } catch (IOException clientLeft) {
            // Each connection ends so.
        }
    }

    /** The range is widened to whole chunks, since each has a checksum. */
    static void send(Block block, long start, long end, DataOutputStream out) throws IOException {
        var checksum = DataChecksum.newDataChecksum(DataChecksum.Type.CRC32C, CHUNK_BYTES);
        var info = ReadOpChecksumInfoProto.newBuilder().setChecksum(DataTransferProtoUtil.toProto(checksum)).setChunkOffset(start);
        BlockOpResponseProto.newBuilder().setStatus(Status.SUCCESS).setReadOpChecksumInfo(info).build().writeDelimitedTo(out);
        try (var file = new RandomAccessFile(block.file.toFile(), "r")) {
            file.seek(block.start + start);
            long number = 0;
            for (long at = start; at < end; at += PACKET_BYTES) {
                byte[] data = new byte[(int) Math.min(PACKET_BYTES, end - at)];
                byte[] sums = new byte[checksum.getChecksumSize(data.length)];
                file.readFully(data);
                checksum.calculateChunkedSums(ByteBuffer.wrap(data), ByteBuffer.wrap(sums));
                new PacketHeader(4 + sums.length + data.length, at, number++, false, data.length, false).write(out);
                out.write(sums);
                out.write(data);
            }
            new PacketHeader(4, end, number, true, 0, false).write(out);
        }
        out.flush();
    }
}
