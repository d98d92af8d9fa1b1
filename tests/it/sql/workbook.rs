//! Writes small xlsx files: just the parts that a reader needs, in an uncompressed zip.

const STYLES: &str = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/><xf numFmtId="164"/>
<xf numFmtId="9"/></cellXfs></styleSheet>"#;
const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

#[derive(Default)]
pub struct Workbook {
    /// Each one's name, and what is inside its `<worksheet>`.
    sheets: Vec<(String, String)>,
}

impl Workbook {
    /// Cells are parted by `|`. A number may be shown as `date:`, `time:`, `zip:` or `percent:`; `'`
    /// makes it text; `=` starts a formula with no saved value, and `0=` one that is saved as 0.
    pub fn sheet(mut self, name: &str, rows: &[&str]) -> Self {
        let mut xml = String::new();
        for (line, row) in (1..).zip(rows) {
            let cells = ('A'..).zip(row.split('|')).filter(|(_, text)| !text.is_empty());
            let cells: String =
                cells.map(|(column, text)| cell(&format!("{column}{line}"), text)).collect();
            xml += &format!(r#"<row r="{line}">{cells}</row>"#);
        }
        self.sheets.push((name.into(), format!("<sheetData>{xml}</sheetData>")));
        self
    }

    pub fn merge(mut self, range: &str) -> Self {
        let (_, xml) = self.sheets.last_mut().unwrap();
        *xml += &format!(r#"<mergeCells><mergeCell ref="{range}"/></mergeCells>"#);
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let relation = |id: &str, kind: &str, target: &str| {
            format!(r#"<Relationship Id="{id}" Type="{RELATION}/{kind}" Target="{target}"/>"#)
        };
        let (mut parts, mut sheets, mut relations) = (Vec::new(), String::new(), String::new());
        for (id, (name, xml)) in (1..).zip(&self.sheets) {
            sheets += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="s{id}"/>"#);
            relations += &relation(&format!("s{id}"), "worksheet", &format!("worksheets/{id}.xml"));
            parts
                .push((format!("xl/worksheets/{id}.xml"), format!("<worksheet>{xml}</worksheet>")));
        }
        let root = relation("w", "officeDocument", "xl/workbook.xml");
        let book =
            format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{sheets}</sheets></workbook>"#);
        parts.extend([
            ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
            ("xl/workbook.xml".into(), book),
            (
                "xl/_rels/workbook.xml.rels".into(),
                format!("<Relationships>{relations}</Relationships>"),
            ),
            ("xl/styles.xml".into(), STYLES.into()),
        ]);
        zip(&parts)
    }
}

fn cell(at: &str, text: &str) -> String {
    let styled = (1..)
        .zip(["date:", "time:", "zip:", "percent:"])
        .find_map(|(style, prefix)| Some((style, text.strip_prefix(prefix)?)));
    let (style, value) = styled.unwrap_or((0, text));
    if let Some((saved, formula)) = text.split_once('=') {
        format!(r#"<c r="{at}"><f>{formula}</f><v>{saved}</v></c>"#)
    } else if value.parse::<f64>().is_ok() {
        format!(r#"<c r="{at}" s="{style}"><v>{value}</v></c>"#)
    } else {
        format!(
            r#"<c r="{at}" t="inlineStr"><is><t>{}</t></is></c>"#,
            text.trim_start_matches('\'')
        )
    }
}

fn zip(parts: &[(String, String)]) -> Vec<u8> {
    let (long, short) = (|n: usize| (n as u32).to_le_bytes(), |n: usize| (n as u16).to_le_bytes());
    let (mut files, mut directory) = (Vec::new(), Vec::new());
    for (name, contents) in parts {
        let (name, contents) = (name.as_bytes(), contents.as_bytes());
        let (size, checksum) = (long(contents.len()), crc32(contents).to_le_bytes());
        let version_to_date = [20, 0, 0, 0, 0, 0, 0, 0, 33, 0];
        let header =
            [&version_to_date[..], &checksum, &size, &size, &short(name.len()), &[0; 2]].concat();
        directory.extend(
            [&b"PK\x01\x02\x14\0"[..], &header, &[0; 10], &long(files.len()), name].concat(),
        );
        files.extend([&b"PK\x03\x04"[..], &header, name, contents].concat());
    }
    let (count, size, start) = (short(parts.len()), long(directory.len()), long(files.len()));
    [&files[..], &directory, b"PK\x05\x06\0\0\0\0", &count, &count, &size, &start, &[0; 2]].concat()
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}
