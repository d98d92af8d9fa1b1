//! The files of a source, and which of them a table name means. A file is opened only on demand.

use std::{
    cell::OnceCell,
    collections::HashMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    Result,
    engine::Engine,
    names::{key, list},
    table::{self, Format, ReadAs, Table},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Database,
    Delimited,
    Workbook,
    /// A spreadsheet in a format that is not read.
    Foreign,
}

pub struct DataFile {
    pub path: PathBuf,
    pub name: String,
    pub stem: String,
    pub kind: Kind,
    members: OnceCell<Result<Vec<String>>>,
}

/// A table: a whole file, or a member of one.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub file: &'a DataFile,
    pub member: Option<&'a str>,
}

pub struct Source {
    pub files: Vec<DataFile>,
    pub subfolders: Vec<String>,
    pub is_folder: bool,
    /// Indexes into `files`, by the key of each one's stem and of its whole name.
    by_name: HashMap<String, Vec<usize>>,
}

impl Kind {
    fn by_extension(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "psv" => Self::Delimited,
            "xlsx" | "xlsm" => Self::Workbook,
            "sqlite" | "sqlite3" | "db" | "db3" => Self::Database,
            "xls" | "xlsb" | "ods" | "numbers" => Self::Foreign,
            _ => return None,
        })
    }

    /// A file that is named on its own may have any extension, or a wrong one.
    fn by_contents(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
        read.map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
        Ok(match (&start[..], Self::by_extension(path)) {
            (b"SQLite format 3\0", _) | (_, Some(Self::Database)) => Self::Database,
            ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, ..], Some(Self::Foreign)) => Self::Foreign,
            ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, ..], _) => Self::Workbook,
            _ => Self::Delimited,
        })
    }
}

impl DataFile {
    fn new(path: PathBuf, kind: Kind) -> Self {
        let text =
            |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into();
        let (name, mut stem): (String, String) = (text(path.file_name()), text(path.file_stem()));
        // SQLite has schemas of its own by these names.
        if kind == Kind::Database && matches!(&*key(&stem), "main" | "temp") {
            stem = name.replace('.', "_");
        }
        Self { path, name, stem, kind, members: OnceCell::new() }
    }

    /// A database's tables or a workbook's sheets.
    pub fn members(&self) -> Result<&[String]> {
        let members = self.members.get_or_init(|| match self.kind {
            Kind::Delimited => Ok(Vec::new()),
            Kind::Database => Engine::open(Some(&self.path))?.table_names(),
            Kind::Workbook => {
                table::sheet_names(&self.path).map_err(|e| format!("{}: {e}", self.name))
            }
            Kind::Foreign => Err(format!("{} cannot be read; save it as .xlsx or .csv", self.name)),
        });
        members.as_deref().map_err(Clone::clone)
    }

    pub fn member(&self, name: &str) -> Result<Option<Found<'_>>> {
        let wanted = key(name);
        let member = self.members()?.iter().find(|member| key(member) == wanted);
        Ok(member.map(|member| Found { file: self, member: Some(member) }))
    }

    pub fn tables(&self) -> Result<Vec<Found<'_>>> {
        let found = |member| Found { file: self, member };
        Ok(match self.kind {
            Kind::Delimited => vec![found(None)],
            _ => self.members()?.iter().map(|member| found(Some(member))).collect(),
        })
    }
}

impl Found<'_> {
    /// Where a message is about.
    pub fn place(&self) -> String {
        match self.member {
            Some(member) => format!("{}, sheet {member}", self.file.name),
            None => self.file.name.clone(),
        }
    }

    /// Opens a CSV file or a sheet, which the caller knows as `name`.
    pub fn open(&self, name: &str, read_as: &ReadAs) -> Result<Table> {
        let names = [name, self.member.unwrap_or(name), &self.file.name, &self.file.stem];
        Table::open(&self.file.path, self.member, Format::new(&names, read_as))
    }
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let is_folder = path.is_dir();
        let (mut files, mut subfolders) = (Vec::new(), Vec::new());
        if is_folder {
            let unreadable = |error| format!("{} cannot be listed: {error}", path.display());
            for entry in fs::read_dir(path).map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let name = entry.file_name().to_string_lossy().into_owned();
                // Excel keeps `~$name` beside a workbook that is open.
                if name.starts_with('.') || name.starts_with("~$") {
                    continue;
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    subfolders.push(name);
                } else if let Some(kind) = Kind::by_extension(Path::new(&name)) {
                    files.push(DataFile::new(entry.path(), kind));
                }
            }
            files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            subfolders.sort_unstable();
        } else {
            files.push(DataFile::new(path.into(), Kind::by_contents(path)?));
        }
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, file) in files.iter().enumerate() {
            by_name.entry(key(&file.stem)).or_default().push(index);
            if file.name != file.stem {
                by_name.entry(key(&file.name)).or_default().push(index);
            }
        }
        Ok(Self { files, subfolders, is_folder, by_name })
    }

    /// The source's one file, if that is a SQLite database.
    pub fn database(&self) -> Option<&Path> {
        let file = self.files.first().filter(|_| !self.is_folder)?;
        (file.kind == Kind::Database).then_some(&file.path)
    }

    /// Fails if `read_as` has settings that would apply to nothing.
    pub fn knowing(self, read_as: &ReadAs) -> Result<Self> {
        let is_unknown = |name: &&String| {
            self.named(name).next().is_none()
                && matches!((self.find(name), self.find_qualified(name)), (Ok(None), Ok(None)))
        };
        match read_as.keys().find(is_unknown) {
            Some(name) => {
                Err(format!("`read_as` names no table: {name:.200}. {}", self.list_tables(name)))
            }
            None => Ok(self),
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &DataFile> {
        self.by_name.get(&key(name)).into_iter().flatten().map(|index| &self.files[*index])
    }

    /// A CSV file by its stem, else a workbook of one sheet by its stem, else any sheet or table.
    pub fn find(&self, name: &str) -> Result<Option<Found<'_>>> {
        let mut found = self.whole_files(name)?;
        if found.len() > 1 && found.iter().any(|found| found.file.name == name) {
            found.retain(|found| found.file.name == name);
        }
        if found.is_empty() && self.is_folder {
            // One broken file must not hide the tables of the others.
            found.extend(self.files.iter().filter_map(|file| file.member(name).ok()?));
        } else if found.is_empty() {
            found.extend(self.files[0].member(name)?);
        }
        self.only(name, found)
    }

    fn whole_files(&self, name: &str) -> Result<Vec<Found<'_>>> {
        let has_delimited = self.named(name).any(|file| file.kind == Kind::Delimited);
        let mut found = Vec::new();
        for file in self.named(name) {
            if file.kind != Kind::Database && has_delimited == (file.kind == Kind::Delimited) {
                found.extend(
                    Some(file.tables()?).filter(|all| all.len() == 1).into_iter().flatten(),
                );
            }
        }
        Ok(found)
    }

    /// `file.member`, with the two parts as they are written.
    pub fn find_qualified<'n>(
        &self,
        name: &'n str,
    ) -> Result<Option<(Found<'_>, &'n str, &'n str)>> {
        for (dot, _) in name.match_indices('.') {
            let (schema, member) = (&name[..dot], &name[dot + 1..]);
            let found: Result<Vec<_>> =
                self.named(schema).map(|file| file.member(member)).collect();
            if let Some(found) = self.only(name, found?.into_iter().flatten().collect())? {
                return Ok(Some((found, schema, member)));
            }
        }
        Ok(None)
    }

    fn only<'a>(&self, name: &str, mut found: Vec<Found<'a>>) -> Result<Option<Found<'a>>> {
        if found.len() > 1 {
            let names = list(found.iter().map(|found| self.name_of(found)), name);
            return Err(format!("several tables are named {name}; use one of {names}"));
        }
        Ok(found.pop())
    }

    /// A name that means this table and no other, known without opening the other files.
    pub fn name_of(&self, found: &Found<'_>) -> String {
        let file = found.file;
        let is_alone = file.kind != Kind::Database && file.tables().is_ok_and(|all| all.len() == 1);
        let is_rival = |other: &&DataFile| found.member.is_some() || other.kind == Kind::Delimited;
        let is_shared = self.named(&file.stem).filter(is_rival).count() > 1;
        let prefix = if is_shared { &file.name } else { &file.stem };
        match found.member {
            Some(member) if !self.is_folder => member.into(),
            Some(member) if !is_alone => format!("{prefix}.{member}"),
            _ => prefix.clone(),
        }
    }

    /// For an error about `wanted`.
    pub fn list_tables(&self, wanted: &str) -> String {
        let tables = self.files.iter().flat_map(|file| file.tables().unwrap_or_default());
        let tables = list(tables.map(|found| self.name_of(&found)), wanted);
        match &self.subfolders[..] {
            [] => format!("The tables are: {tables}"),
            folders => format!(
                "The tables are: {tables}. Each subfolder is a source of its own: {}",
                list(folders, wanted)
            ),
        }
    }
}
